// Varies and observes a value of any type, as far as its traits allow.
//
// Each pair of traits below has methods of one name. The compiler takes the first if the type allows it, since that
// needs no further reference, and otherwise the second.

pub struct Hole<T>(Cell<Option<T>>);

pub fn hole<T>(value: T) -> Hole<T> {
    Hole(Cell::new(Some(value)))
}

pub struct Seen<'a, T: ?Sized>(pub &'a T);
pub struct Drained<'a, T: ?Sized>(pub Cell<Option<&'a mut T>>);

pub fn drained<T: ?Sized>(value: &mut T) -> Drained<'_, T> {
    Drained(Cell::new(Some(value)))
}

pub mod traits {
    use super::*;

    pub trait VaryPlain<T> {
        fn reviewrun_vary(&self, run: &Run, hook: usize) -> T;
    }
    impl<T: Plain> VaryPlain<T> for Hole<T> {
        fn reviewrun_vary(&self, run: &Run, hook: usize) -> T {
            let (own, mut state) = (self.0.take().unwrap(), run.borrow_mut());
            if let (true, Some(value)) = (state.is_recording, own.describe()) {
                state.holes.push(format!("{{\"hook\":{},\"type\":{},\"value\":{}}}", hook, quoted(&T::kind()), value));
            }
            match state.values.get(&hook) {
                Some(words) => T::read(&mut words.iter()).unwrap_or_else(|| panic::resume_unwind(Box::new(Unfit))),
                None => own,
            }
        }
    }
    pub trait VaryOther<T> {
        fn reviewrun_vary(&self, run: &Run, hook: usize) -> T;
    }
    impl<'a, T> VaryOther<T> for &'a Hole<T> {
        fn reviewrun_vary(&self, _: &Run, _: usize) -> T {
            self.0.take().unwrap()
        }
    }

    /// Gives what a `Result` or an `Option` holds, with the code that gets it. An error is not looked into.
    pub trait OpenWrapper<'a, T: ?Sized> {
        fn reviewrun_open(&self, run: &Run, code: &str) -> Option<(&'a T, String)>;
    }
    impl<'a, T, E> OpenWrapper<'a, T> for Seen<'a, Result<T, E>> {
        fn reviewrun_open(&self, run: &Run, code: &str) -> Option<(&'a T, String)> {
            run.borrow_mut().add(&format!("{}.is_ok()", code), &self.0.is_ok());
            Some((self.0.as_ref().ok()?, format!("{}.ok().unwrap()", code)))
        }
    }
    impl<'a, T> OpenWrapper<'a, T> for Seen<'a, Option<T>> {
        fn reviewrun_open(&self, run: &Run, code: &str) -> Option<(&'a T, String)> {
            run.borrow_mut().add(&format!("{}.is_some()", code), &self.0.is_some());
            Some((self.0.as_ref()?, format!("{}.unwrap()", code)))
        }
    }
    pub trait OpenOther<'a, T: ?Sized> {
        fn reviewrun_open(&self, run: &Run, code: &str) -> Option<(&'a T, String)>;
    }
    impl<'a, 'b, T: ?Sized> OpenOther<'a, T> for &'b Seen<'a, T> {
        fn reviewrun_open(&self, _: &Run, code: &str) -> Option<(&'a T, String)> {
            Some((self.0, code.into()))
        }
    }

    pub trait ShowDebug {
        fn reviewrun_debug(&self, run: &Run, code: &str) -> bool;
    }
    impl<'a, T: Debug + ?Sized> ShowDebug for Seen<'a, T> {
        fn reviewrun_debug(&self, run: &Run, code: &str) -> bool {
            run.borrow_mut().add_debug(code, &self.0)
        }
    }
    pub trait ShowDisplay {
        fn reviewrun_display(&self, run: &Run, code: &str);
    }
    impl<'a, T: Display + ?Sized> ShowDisplay for Seen<'a, T> {
        fn reviewrun_display(&self, run: &Run, code: &str) {
            run.borrow_mut().add(&format!("format!(\"{{}}\", {})", code), &self.0.to_string());
        }
    }
    pub trait ShowGetters {
        fn reviewrun_getters(&self, run: &Run, code: &str);
    }
    impl<'a, T: Getters> ShowGetters for Seen<'a, T> {
        fn reviewrun_getters(&self, run: &Run, code: &str) {
            self.0.look(run, code)
        }
    }
    pub trait ShowNothing {
        fn reviewrun_getters(&self, _: &Run, _: &str) {}
        fn reviewrun_debug(&self, _: &Run, _: &str) -> bool {
            false
        }
        fn reviewrun_display(&self, _: &Run, _: &str) {}
    }
    impl<'a, 'b, T: ?Sized> ShowNothing for &'b Seen<'a, T> {}

    pub trait DrainItems {
        fn reviewrun_drain(&self, run: &Run, code: &str);
    }
    impl<'a, T: Iterator> DrainItems for Drained<'a, T>
    where
        T::Item: Debug,
    {
        fn reviewrun_drain(&self, run: &Run, code: &str) {
            let items: Vec<_> = self.0.take().unwrap().take(MOST_ITEMS).collect();
            run.borrow_mut().add_debug(&format!("{}.take({}).collect::<Vec<_>>()", code, MOST_ITEMS), &items);
        }
    }
    pub trait DrainNothing {
        fn reviewrun_drain(&self, _: &Run, _: &str) {}
    }
    impl<'a, 'b, T: ?Sized> DrainNothing for &'b Drained<'a, T> {}
}

/// Adds what a caller can see of a borrowed value, each part under the code that gets it from the variable `$name`.
macro_rules! reviewrun_watch {
    ($run:expr, $name:expr, $value:expr) => {
        if let Some((inner, code)) = (&reviewrun::Seen($value)).reviewrun_open($run, $name) {
            if let Some((inner, code)) = (&reviewrun::Seen(inner)).reviewrun_open($run, &code) {
                if !(&reviewrun::Seen(inner)).reviewrun_debug($run, &code) {
                    (&reviewrun::Seen(inner)).reviewrun_display($run, &code);
                }
                (&reviewrun::Seen(inner)).reviewrun_getters($run, &code);
            }
        }
    };
}
