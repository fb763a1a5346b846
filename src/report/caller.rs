//! Names an option the way that its user would type it.

/// Who reads a note or a message. Options are given here by their Python names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Caller {
    Command,
    #[cfg_attr(not(feature = "python"), allow(dead_code))]
    Python,
}

impl Caller {
    /// An option that takes a value: `--max-cost` or `max_cost=`.
    pub fn option(self, name: &str) -> String {
        match self {
            Self::Command => flag(name),
            Self::Python => format!("{name}="),
        }
    }

    /// An option that is turned on: `--normalize` or `normalize=True`.
    pub fn switch(self, name: &str) -> String {
        match self {
            Self::Command => flag(name),
            Self::Python => format!("{name}=True"),
        }
    }

    /// An option with a number: `--stretch 2` or `stretch=2`.
    pub fn amount(self, name: &str, value: usize) -> String {
        match self {
            Self::Command => format!("{} {value}", flag(name)),
            Self::Python => format!("{name}={value}"),
        }
    }

    /// An option with one of its named values: `--normalize=rolling` or `normalize="rolling"`.
    pub fn choice(self, name: &str, value: &str) -> String {
        match self {
            Self::Command => format!("{}={value}", flag(name)),
            Self::Python => format!("{name}={value:?}"),
        }
    }
}

fn flag(name: &str) -> String {
    format!("--{}", name.replace('_', "-"))
}
