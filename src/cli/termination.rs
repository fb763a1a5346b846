//! What happens when the process is told to end: unfinished output goes, then the signal acts.

use std::{ffi::c_int, mem, ptr, thread};

use crate::io::Output;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::{emulate_default_handler, register};

/// What terminals and batch systems send.
const ENDING: [c_int; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU];

pub fn install() {
    // SAFETY: no handler runs. A write past `ulimit -f` now fails, as one to a full disk does.
    unsafe { libc::signal(SIGXFSZ, libc::SIG_IGN) };
    let Ok(mut signals) = Signals::new::<_, c_int>([]) else { return };
    let handle = signals.handle();
    let watcher = thread::Builder::new().spawn(move || {
        for signal in &mut signals {
            Output::discard_all_and(|| drop(emulate_default_handler(signal)));
        }
    });
    // With nobody to hear them, signals are better left to end the process at once.
    if watcher.is_ok() {
        for signal in ENDING.into_iter().filter(|&signal| !is_ignored(signal)) {
            if handle.add_signal(signal).is_ok() {
                // SAFETY: the action only stores to an atomic.
                let _ = unsafe { register(signal, Output::refuse_to_finish) };
            }
        }
    }
}

/// As under `nohup`, which must keep working.
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and without a new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
