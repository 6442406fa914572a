// Describes and reads the values that can be varied.

pub type Words<'a> = self::std::slice::Iter<'a, String>;

/// Data that can be varied.
pub trait Plain: Sized {
    /// Its type, as a literal needs it.
    fn kind() -> String;
    /// In the reviewer's form.
    fn describe(&self) -> Option<String>;
    fn read(words: &mut Words) -> Option<Self>;
}

fn word<'a>(words: &mut Words<'a>, tags: &[&str]) -> Option<&'a str> {
    words.next().filter(|tag| tags.contains(&tag.as_str()))?;
    words.next().map(String::as_str)
}

macro_rules! plain_by_parsing {
    ($tags:expr, $form:expr, $($kind:ident)*) => {$(
        impl Plain for $kind {
            fn kind() -> String {
                stringify!($kind).into()
            }
            fn describe(&self) -> Option<String> {
                Some(format!($form, self))
            }
            fn read(words: &mut Words) -> Option<Self> {
                word(words, &$tags)?.parse().ok()
            }
        }
    )*};
}
plain_by_parsing!(["bool"], "{{\"bool\":{}}}", bool);
plain_by_parsing!(["int"], "{{\"int\":{}}}", i8 i16 i32 i64 i128 isize u8 u16 u32 u64 usize);
plain_by_parsing!(["float", "int"], "{{\"float\":\"{:?}\"}}", f32 f64);

impl Plain for String {
    fn kind() -> String {
        "String".into()
    }
    fn describe(&self) -> Option<String> {
        self.as_str().describe()
    }
    fn read(words: &mut Words) -> Option<Self> {
        let hex = word(words, &["text"])?;
        let byte = |start: usize| u8::from_str_radix(&hex[start..start + 2], 16).ok();
        String::from_utf8((0..hex.len()).step_by(2).map(byte).collect::<Option<_>>()?).ok()
    }
}

// What is borrowed is leaked. A process runs only some hundreds of inputs.
impl<'a> Plain for &'a str {
    fn kind() -> String {
        "&str".into()
    }
    fn describe(&self) -> Option<String> {
        if self.len() > LONGEST_TEXT {
            None
        } else {
            Some(format!("{{\"text\":{}}}", quoted(self)))
        }
    }
    fn read(words: &mut Words) -> Option<Self> {
        Some(Box::leak(String::read(words)?.into_boxed_str()))
    }
}

impl Plain for char {
    fn kind() -> String {
        "char".into()
    }
    fn describe(&self) -> Option<String> {
        self.to_string().describe()
    }
    fn read(words: &mut Words) -> Option<Self> {
        String::read(words)?.parse().ok()
    }
}

impl<'a, T: Plain> Plain for &'a T {
    fn kind() -> String {
        format!("&{}", T::kind())
    }
    fn describe(&self) -> Option<String> {
        T::describe(self)
    }
    fn read(words: &mut Words) -> Option<Self> {
        Some(Box::leak(Box::new(T::read(words)?)))
    }
}

impl<'a, T: Plain> Plain for &'a [T] {
    fn kind() -> String {
        format!("&slice of {}", T::kind())
    }
    fn describe(&self) -> Option<String> {
        let items = self.iter().map(T::describe).collect::<Option<Vec<_>>>().filter(|items| items.len() < MOST_ROWS)?;
        Some(format!("{{\"items\":[\"list\",[{}]]}}", items.join(",")))
    }
    fn read(words: &mut Words) -> Option<Self> {
        Some(Box::leak(Vec::read(words)?.into_boxed_slice()))
    }
}

impl<T: Plain> Plain for Vec<T> {
    fn kind() -> String {
        format!("Vec of {}", T::kind())
    }
    fn describe(&self) -> Option<String> {
        self.as_slice().describe()
    }
    fn read(words: &mut Words) -> Option<Self> {
        let length: usize = word(words, &["list"])?.parse().ok()?;
        (0..length).map(|_| T::read(words)).collect()
    }
}

impl<T: Plain, const N: usize> Plain for [T; N] {
    fn kind() -> String {
        format!("array of {}", T::kind())
    }
    fn describe(&self) -> Option<String> {
        <&[T]>::describe(&&self[..])
    }
    fn read(words: &mut Words) -> Option<Self> {
        Self::try_from(Vec::<T>::read(words)?).ok()
    }
}
