//! Signals: faults, and the ones that Java code or the runtime answers on a thread of its own.

mod crash;
mod dispatch;

/// Takes over faults, panics, SIGPIPE, SIGQUIT and SIGUSR1. The VM must have been created.
pub fn install() {
    crash::install();
    dispatch::install();
}

/// Sets a signal's action, and gives the earlier one; none if the signal cannot be caught.
fn set_action(signal: i32, handler: libc::sighandler_t, flags: i32) -> Option<libc::sighandler_t> {
    // SAFETY: all-zero actions are valid, and the callers pass handlers of the form that their flags say.
    unsafe {
        let (mut action, mut earlier): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (handler, flags | libc::SA_RESTART);
        (libc::sigaction(signal, &action, &mut earlier) == 0).then_some(earlier.sa_sigaction)
    }
}

macro_rules! signal_names {
    ($($name:ident)*) => { [$((stringify!($name), libc::$name)),*] };
}

const NAMES: [(&str, i32); 33] = signal_names!(
    SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGIOT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2 SIGPIPE SIGALRM
    SIGTERM SIGSTKFLT SIGCHLD SIGCONT SIGSTOP SIGTSTP SIGTTIN SIGTTOU SIGURG SIGXCPU SIGXFSZ SIGVTALRM SIGPROF
    SIGWINCH SIGIO SIGPOLL SIGPWR SIGSYS
);
