//! A stretch of a test's code, in which variables and the places where a worker steps in are marked.

use std::rc::Rc;

use crate::reviewers::syntax::Node;

#[derive(Clone, Debug, Default)]
pub struct Code(Vec<CodePiece>);

#[derive(Clone, Debug)]
enum CodePiece {
    Text(String),
    Variable(Rc<Variable>),
    Hook(Hook),
}

/// One declaration. A name that is declared again is another variable.
#[derive(Clone, Debug, Default)]
pub struct Variable {
    pub id: usize,
    pub name: String,
    pub source: VariableSource,
    /// Whether a call that is handed it can change it.
    pub is_mutable: bool,
}

/// Where a variable's value comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum VariableSource {
    /// The test makes it.
    #[default]
    Test,
    /// The project's code does. It is compared, and never varied.
    Project,
    /// A table, one of its rows, a constant or a type. No call changes it, and it is not compared.
    Fixed,
}

#[derive(Clone, Debug)]
pub struct Hook {
    pub id: usize,
    pub kind: HookKind,
    pub inner: Code,
}

#[derive(Clone, Debug, PartialEq)]
pub enum HookKind {
    /// A value that is varied if it turns out to be plain data.
    Value,
    /// The same, for an argument of a [`HookKind::Callee`].
    Argument,
    /// A function whose own type tells the types of its arguments, which Go's constants lack. It lists their hooks.
    Callee { arguments: Vec<Option<usize>>, is_spread: bool },
    /// A table, of which each run takes one row.
    Row,
    /// The same, for a map.
    Key,
}

impl Hook {
    pub fn is_table(&self) -> bool {
        matches!(self.kind, HookKind::Row | HookKind::Key)
    }
}

impl Code {
    pub fn text(text: &str) -> Self {
        Self(vec![CodePiece::Text(text.to_owned())])
    }

    pub fn variable(variable: &Rc<Variable>) -> Self {
        Self(vec![CodePiece::Variable(variable.clone())])
    }

    pub fn hook(id: usize, kind: HookKind, inner: Self) -> Self {
        Self(vec![CodePiece::Hook(Hook { id, kind, inner })])
    }

    /// The node's text, with each child replaced by its code. `None` if a child has none.
    pub fn of_children<'a>(node: Node<'a>, mut code_of: impl FnMut(Node<'a>) -> Option<Self>) -> Option<Self> {
        let mut code = Self::default();
        let mut done = node.range().start;
        for child in node.children() {
            code = code.then_text(&node.source()[done..child.range().start]);
            if !child.is_comment() {
                code = code.then(code_of(child)?);
            }
            done = child.range().end;
        }
        Some(code.then_text(&node.source()[done..node.range().end]))
    }

    pub fn then(mut self, next: Self) -> Self {
        for piece in next.0 {
            match (self.0.last_mut(), piece) {
                (Some(CodePiece::Text(last)), CodePiece::Text(text)) => last.push_str(&text),
                (_, piece) => self.0.push(piece),
            }
        }
        self
    }

    pub fn then_text(self, text: &str) -> Self {
        self.then(Self::text(text))
    }

    /// Its variables, but for those inside the hooks that `is_replaced` names.
    pub fn variables(&self, is_replaced: &dyn Fn(&Hook) -> bool) -> Vec<&Rc<Variable>> {
        let mut variables = Vec::new();
        for piece in &self.0 {
            match piece {
                CodePiece::Variable(variable) => variables.push(variable),
                CodePiece::Hook(hook) if !is_replaced(hook) => variables.extend(hook.inner.variables(is_replaced)),
                CodePiece::Hook(_) | CodePiece::Text(_) => {}
            }
        }
        variables
    }

    /// The ids of the wanted hooks that no other wanted one holds.
    pub fn outermost_hooks(&self, is_wanted: &dyn Fn(&Hook) -> bool) -> Vec<usize> {
        let own = |piece: &CodePiece| match piece {
            CodePiece::Hook(hook) if is_wanted(hook) => vec![hook.id],
            CodePiece::Hook(hook) => hook.inner.outermost_hooks(is_wanted),
            CodePiece::Variable(_) | CodePiece::Text(_) => Vec::new(),
        };
        self.0.iter().flat_map(own).collect()
    }

    pub fn all_variables(&self) -> Vec<&Rc<Variable>> {
        self.variables(&|_| false)
    }

    /// Takes out the hooks that vary values, and says whether there were any.
    pub fn stop_varying(&mut self) -> bool {
        let mut has_changed = false;
        for piece in std::mem::take(&mut self.0) {
            match piece {
                CodePiece::Hook(mut hook) if !hook.is_table() => {
                    has_changed = true;
                    hook.inner.stop_varying();
                    self.0.append(&mut hook.inner.0);
                }
                piece => self.0.push(piece),
            }
        }
        has_changed
    }

    /// `spell_hook` is given a hook and the text of what it holds.
    pub fn render(&self, name: &dyn Fn(&Variable) -> String, spell_hook: &dyn Fn(&Hook, String) -> String) -> String {
        let render = |piece: &CodePiece| match piece {
            CodePiece::Text(text) => text.clone(),
            CodePiece::Variable(variable) => name(variable),
            CodePiece::Hook(hook) => spell_hook(hook, hook.inner.render(name, spell_hook)),
        };
        self.0.iter().map(render).collect()
    }
}
