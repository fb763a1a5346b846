//! What happens when the process is told to end: unfinished output goes, then the signal acts.
//!
//! A bus error, which a mapped input gives once it is cut short, becomes a message and exit 1.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, mem, ptr, thread};

use super::common::note;
use crate::io::Output;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::{emulate_default_handler, register};

/// What terminals and batch systems send.
const ENDING: [c_int; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU];

/// Wakes the watching thread after a bus error. By default it is ignored.
const WAKE: c_int = libc::SIGURG;
/// The address of the bus error, once there is one.
static FAULT: AtomicUsize = AtomicUsize::new(0);

pub fn install() {
    // SAFETY: no handler runs. A write past `ulimit -f` now fails, as one to a full disk does.
    unsafe { libc::signal(SIGXFSZ, libc::SIG_IGN) };
    let Ok(mut signals) = Signals::new::<_, c_int>([]) else { return };
    let handle = signals.handle();
    let watcher = thread::Builder::new().spawn(move || {
        for signal in &mut signals {
            match (signal, FAULT.load(Ordering::SeqCst)) {
                (WAKE, 0) => {}
                (WAKE, address) => Output::discard_all_and(|| fail_for_fault(address)),
                _ => Output::discard_all_and(|| drop(emulate_default_handler(signal))),
            }
        }
    });
    // With nobody to hear them, signals are better left to end the process at once.
    if watcher.is_ok() {
        if handle.add_signal(WAKE).is_ok() {
            // SAFETY: zeros are a valid `sigaction`, and the handler is safe in a signal.
            unsafe {
                let mut action: libc::sigaction = mem::zeroed();
                action.sa_sigaction = on_bus_error as *const () as usize;
                action.sa_flags = libc::SA_SIGINFO;
                libc::sigaction(libc::SIGBUS, &action, ptr::null_mut());
            }
        }
        for signal in ENDING.into_iter().filter(|&signal| !is_ignored(signal)) {
            if handle.add_signal(signal).is_ok() {
                // SAFETY: the action only stores to an atomic.
                let _ = unsafe { register(signal, Output::refuse_to_finish) };
            }
        }
    }
}

/// The faulting thread cannot go on, so it waits here for the watching one to end the process.
extern "C" fn on_bus_error(_: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes a valid `info`, and these calls are allowed in a signal handler.
    unsafe {
        FAULT.store(((*info).si_addr() as usize).max(1), Ordering::SeqCst);
        libc::raise(WAKE);
        (0..10).for_each(|_| _ = libc::sleep(1));
        libc::_exit(1)
    }
}

fn fail_for_fault(address: usize) {
    let maps = fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let file = maps.lines().find_map(|line| {
        let (start, end) = line.split_once(' ')?.0.split_once('-')?;
        let [start, end] = [start, end].map(|hex| usize::from_str_radix(hex, 16).unwrap_or(0));
        line.get(line.find('/')?..).filter(|_| (start..end).contains(&address))
    });
    note(format_args!(
        "error: {} was truncated, or its disk failed, while it was being read",
        file.unwrap_or("an input file")
    ));
    // SAFETY: this ends the process without running anything that the stopped thread may block.
    unsafe { libc::_exit(1) }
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
