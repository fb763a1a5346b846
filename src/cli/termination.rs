//! What happens when the process is told to end.

pub fn install() {}
