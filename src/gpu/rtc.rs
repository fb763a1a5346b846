//! The steps of a run-time compilation, which hipRTC and NVRTC share.

use std::ffi::{CString, c_char, c_int};
use std::ptr::null_mut;

use hip_sys::rtc::hiprtcProgram as Program;

use super::library::{self, Status};

type Strings = *mut *const c_char;
type GetSize = unsafe extern "C" fn(Program, *mut usize) -> Status;
type GetBytes = unsafe extern "C" fn(Program, *mut c_char) -> Status;

/// A loaded compiler, in hipRTC's types.
#[rustfmt::skip]
pub(super) struct Rtc {
    /// The architectures that it knows.
    pub targets: Vec<String>,
    pub error_name: unsafe extern "C" fn(Status) -> *const c_char,
    /// Program, source, name, and the count, texts and names of headers.
    pub create: unsafe extern "C" fn(
        *mut Program, *const c_char, *const c_char, c_int, Strings, Strings,
    ) -> Status,
    pub compile: unsafe extern "C" fn(Program, c_int, Strings) -> Status,
    pub destroy: unsafe extern "C" fn(*mut Program) -> Status,
    pub log: (GetSize, GetBytes),
    pub code: (GetSize, GetBytes),
}

impl Rtc {
    /// The machine code for `source`, or the compiler's messages.
    pub fn compile(&self, source: &str, options: &[String]) -> Result<Vec<u8>, String> {
        let c_string = |text: &str| CString::new(text).expect("sources and options are text");
        let source = c_string(source);
        let options: Vec<_> = options.iter().map(|option| c_string(option)).collect();
        let mut options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let (mut program, no_headers) = (null_mut(), null_mut());
        // SAFETY: the strings outlive the program, which is destroyed after its last use.
        unsafe {
            let name = c"kernel.hip".as_ptr();
            self.check((self.create)(
                &mut program,
                source.as_ptr(),
                name,
                0,
                no_headers,
                no_headers,
            ))?;
            let status = (self.compile)(program, options.len() as c_int, options.as_mut_ptr());
            let code = match self.check(status) {
                Ok(()) => self.read(program, self.code),
                Err(name) => {
                    let log = self.read(program, self.log).unwrap_or_default();
                    Err(format!("{name}\n{}", library::text(&log)))
                }
            };
            (self.destroy)(&mut program);
            code
        }
    }

    unsafe fn read(
        &self,
        program: Program,
        (size, bytes): (GetSize, GetBytes),
    ) -> Result<Vec<u8>, String> {
        let mut len = 0;
        // SAFETY: the caller vouches for the program; it writes one size.
        self.check(unsafe { size(program, &mut len) })?;
        // One more, in case the size of a log leaves out its final zero.
        let mut buffer = vec![0u8; len + 1];
        // SAFETY: the buffer is as long as the compiler asked for.
        self.check(unsafe { bytes(program, buffer.as_mut_ptr().cast()) })?;
        buffer.truncate(len);
        Ok(buffer)
    }

    fn check(&self, status: Status) -> Result<(), String> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: it gives a static C string.
        Err(unsafe { library::text_at((self.error_name)(status)) })
    }
}
