//! What counts as a finding: a crash, a panic even if hloom catches it, an internal error, or a hang.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once};
use std::{env, fs, process, ptr};

use hloom::{ErrorKind, Result};

/// Of the processor's time, which unlike libFuzzer's own timeout does not depend on the load.
const SECONDS_FOR_AN_INPUT: libc::time_t = 20;

static INPUT: Mutex<Vec<u8>> = Mutex::new(Vec::new());

/// Runs the test of one input.
pub fn examine(input: &[u8], test: impl FnOnce()) {
    static SET_UP: Once = Once::new();
    SET_UP.call_once(|| {
        // SAFETY: the handler only aborts, whereupon libFuzzer saves the input.
        unsafe { libc::signal(libc::SIGPROF, hung as *const () as libc::sighandler_t) };
        if let Some(folder) = env::var_os("KEEP_GOING").map(PathBuf::from) {
            fs::create_dir_all(&folder).unwrap();
            panic::set_hook(Box::new(move |panic| record(&folder, panic)));
        }
    });
    input.clone_into(&mut INPUT.lock().unwrap());
    set_timer(SECONDS_FOR_AN_INPUT);
    _ = panic::catch_unwind(AssertUnwindSafe(test));
    set_timer(0);
}

/// Any error is a fair answer to a mutated input, unless it is an internal one.
#[track_caller]
pub fn accepted<T>(outcome: Result<T>) -> Option<T> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::Internal => panic!("{}", error.message()),
        outcome => outcome.ok(),
    }
}

extern "C" fn hung(_: libc::c_int) {
    process::abort();
}

fn set_timer(seconds: libc::time_t) {
    let time = |tv_sec| libc::timeval { tv_sec, tv_usec: 0 };
    let timer = libc::itimerval { it_interval: time(0), it_value: time(seconds) };
    // SAFETY: it only reads `timer`.
    unsafe { libc::setitimer(libc::ITIMER_PROF, &timer, ptr::null_mut()) };
}

/// Keeps the shortest input for each place and message, whatever the numbers in that.
fn record(folder: &Path, panic: &PanicHookInfo) {
    let message = panic.payload_as_str().and_then(|text| text.lines().next()).unwrap_or_default();
    let words: String = message.chars().filter(char::is_ascii_alphabetic).take(60).collect();
    let mut hasher = DefaultHasher::new();
    (panic.location(), words).hash(&mut hasher);
    let (path, input) = (folder.join(format!("{:016x}", hasher.finish())), INPUT.lock().unwrap());
    if fs::metadata(&path).is_ok_and(|known| known.len() <= input.len() as u64) {
        return;
    }
    fs::write(&path, &*input).unwrap();
    fs::write(path.with_extension("txt"), panic.to_string()).unwrap();
}
