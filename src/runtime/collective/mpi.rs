//! The few functions of MPI that hloom calls, loaded when they are needed.
//!
//! MPICH and Open MPI have different binary interfaces. A handle is an `int` in one and a pointer in
//! the other; a word holds either, in a register as in little-endian memory.

use std::env;
use std::ffi::{OsString, c_char, c_int, c_void};
use std::ptr::null_mut;

use itertools::Itertools;
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};

use crate::runtime::library::functions;
use crate::types::{Error, ErrorKind, Result};

/// Names the library, where it is not the one that goes with the launcher.
const LIBRARY: &str = "HLOOM_MPI_LIBRARY";

const OPEN_MPI: &str = "libmpi.so.40";
const MPICH: [&str; 2] = ["libmpich.so.12", "libmpi.so.12"];

/// Both have this number for it.
const THREAD_SERIALIZED: c_int = 2;

#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Handle(usize);

/// Larger than either's `MPI_Status`.
type Status = [u64; 8];

functions! {
    struct Functions {
        MPI_Initialized(*mut c_int);
        MPI_Init_thread(*mut c_void, *mut c_void, c_int, *mut c_int);
        MPI_Finalized(*mut c_int);
        MPI_Finalize();
        MPI_Abort(Handle, c_int);
        MPI_Comm_dup(Handle, *mut Handle);
        MPI_Comm_set_errhandler(Handle, Handle);
        MPI_Comm_rank(Handle, *mut c_int);
        MPI_Comm_size(Handle, *mut c_int);
        MPI_Isend(*const u8, c_int, Handle, c_int, c_int, Handle, *mut Handle);
        MPI_Irecv(*mut u8, c_int, Handle, c_int, c_int, Handle, *mut Handle);
        MPI_Test(*mut Handle, *mut c_int, *mut Status);
        MPI_Cancel(*mut Handle);
        MPI_Request_free(*mut Handle);
        MPI_Error_string(c_int, *mut c_char, *mut c_int);
    }
}

/// A communicator of all processes. `&mut` keeps the calls of threads apart, as MPI is told.
pub struct Mpi {
    functions: Functions,
    communicator: Handle,
    byte: Handle,
    any_source: c_int,
    /// Whether hloom has started MPI, and so must end it.
    is_own: bool,
    pub rank: usize,
    pub size: usize,
}

/// How many processes a launcher has started together with this one, if one has.
pub(crate) fn launched_processes() -> Option<usize> {
    let under_slurm = env::var_os("PMIX_RANK").map(|_| "SLURM_STEP_NUM_TASKS");
    let names = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"].into_iter().chain(under_slurm);
    names.filter_map(|name| env::var(name).ok()?.parse().ok()).next()
}

fn unavailable(message: String) -> Error {
    Error::new(ErrorKind::Unavailable, message)
}

fn load() -> Result<Library> {
    let names: Vec<OsString> = match (
        env::var_os(LIBRARY),
        env::var_os("OMPI_COMM_WORLD_SIZE"),
        env::var_os("PMI_SIZE"),
    ) {
        (Some(named), ..) => vec![named],
        (_, Some(_), _) => vec![OPEN_MPI.into()],
        (_, _, Some(_)) => MPICH.map(Into::into).into(),
        _ => [OPEN_MPI].into_iter().chain(MPICH).map(Into::into).collect(),
    };
    // SAFETY: the system's MPI is trusted. Open MPI's plugins look for its symbols in the process.
    let attempts =
        names.iter().map(|name| unsafe { Library::open(Some(name), RTLD_NOW | RTLD_GLOBAL) });
    attempts.find_or_first(Result::is_ok).expect("there is a name").map_err(|error| {
        unavailable(format!("no MPI library could be loaded: {error}; install the one of the launcher, or name it in {LIBRARY}"))
    })
}

impl Mpi {
    pub fn start() -> Result<Self> {
        if launched_processes().is_none() {
            return Err(unavailable("this process was not started by an MPI launcher; start all of them together, as by `mpiexec -n 2 …`".into()));
        }
        let library = &*Box::leak(Box::new(libloading::Library::from(load()?)));
        let functions = Functions::find(library)
            .map_err(|error| unavailable(format!("the library is no MPI: {error}")))?;
        let global = |name: &str| {
            // SAFETY: only the address is taken.
            unsafe { library.get::<*mut u8>(name.as_bytes()) }.ok().map(|it| Handle((*it).addr()))
        };
        let ([world, byte, returns], any_source) =
            match ["ompi_mpi_comm_world", "ompi_mpi_byte", "ompi_mpi_errors_return"].map(global) {
                [Some(world), Some(byte), Some(returns)] => ([world, byte, returns], -1),
                _ => ([0x4400_0000, 0x4c00_010d, 0x5400_0001].map(Handle), -2),
            };
        let mut mpi = Self {
            functions,
            communicator: Handle::default(),
            byte,
            any_source,
            is_own: false,
            rank: 0,
            size: 0,
        };
        let (mut is_started, mut level, mut rank, mut size, mut communicator) =
            (0, 0, 0, 0, Handle::default());
        let it = &mpi.functions;
        // SAFETY: these are the standard's calls, in its order, with room for what they give.
        unsafe {
            mpi.check((it.MPI_Initialized)(&mut is_started))?;
            if is_started == 0 {
                mpi.check((it.MPI_Init_thread)(
                    null_mut(),
                    null_mut(),
                    THREAD_SERIALIZED,
                    &mut level,
                ))?;
            }
            mpi.check((it.MPI_Comm_dup)(world, &mut communicator))?;
            mpi.check((it.MPI_Comm_set_errhandler)(communicator, returns))?;
            mpi.check((it.MPI_Comm_rank)(communicator, &mut rank))?;
            mpi.check((it.MPI_Comm_size)(communicator, &mut size))?;
        }
        (mpi.communicator, mpi.is_own, mpi.rank, mpi.size) =
            (communicator, is_started == 0, rank as usize, size as usize);
        match launched_processes().filter(|&count| count != mpi.size) {
            Some(count) => Err(unavailable(format!(
                "{count} processes were started, but the MPI library sees {size}: it is not that of the launcher"
            ))),
            None => Ok(mpi),
        }
    }

    fn check(&self, code: c_int) -> Result<()> {
        if code == 0 {
            return Ok(());
        }
        let (mut text, mut length) = ([0u8; 2048], 0);
        // SAFETY: the text has more room than `MPI_MAX_ERROR_STRING`.
        unsafe { (self.functions.MPI_Error_string)(code, text.as_mut_ptr().cast(), &mut length) };
        Err(unavailable(format!(
            "MPI has failed: {}",
            String::from_utf8_lossy(&text[..length as usize])
        )))
    }

    /// # Safety
    ///
    /// The bytes must stay as they are until the request is complete.
    pub unsafe fn send(
        &mut self,
        data: *const u8,
        bytes: c_int,
        rank: usize,
        tag: c_int,
    ) -> Result<Handle> {
        let mut request = Handle::default();
        // SAFETY: the caller vouches for the bytes.
        let code = unsafe {
            (self.functions.MPI_Isend)(
                data,
                bytes,
                self.byte,
                rank as c_int,
                tag,
                self.communicator,
                &mut request,
            )
        };
        self.check(code).map(|()| request)
    }

    /// Receives from `rank`, or else from any.
    ///
    /// # Safety
    ///
    /// The bytes must be left to MPI until the request is complete.
    pub unsafe fn receive(
        &mut self,
        data: *mut u8,
        bytes: c_int,
        rank: Option<usize>,
        tag: c_int,
    ) -> Result<Handle> {
        let (mut request, rank) =
            (Handle::default(), rank.map_or(self.any_source, |it| it as c_int));
        // SAFETY: the caller vouches for the bytes.
        let code = unsafe {
            (self.functions.MPI_Irecv)(
                data,
                bytes,
                self.byte,
                rank,
                tag,
                self.communicator,
                &mut request,
            )
        };
        self.check(code).map(|()| request)
    }

    /// Makes progress, and tells whether `request` is complete. It then stays so.
    pub fn test(&mut self, request: &mut Handle) -> Result<bool> {
        let mut is_complete = 0;
        // SAFETY: a handle is a request of this library's, or its null request.
        let code =
            unsafe { (self.functions.MPI_Test)(request, &mut is_complete, &mut Status::default()) };
        self.check(code).map(|()| is_complete != 0)
    }

    /// Lets a receive that is not complete end without its message, unless that is on its way.
    pub fn cancel(&mut self, request: &mut Handle) {
        // SAFETY: as for a test.
        unsafe { (self.functions.MPI_Cancel)(request) };
    }

    /// Lets go of a send that is not complete.
    pub fn forget(&mut self, mut request: Handle) {
        // SAFETY: as for a test.
        unsafe { (self.functions.MPI_Request_free)(&mut request) };
    }

    /// Ends all processes.
    pub fn abort(&mut self) -> ! {
        // SAFETY: the communicator is valid.
        unsafe { (self.functions.MPI_Abort)(self.communicator, 1) };
        std::process::exit(1)
    }

    /// Whether another library in the process has ended MPI.
    pub fn has_ended(&mut self) -> bool {
        let mut has_ended = 0;
        // SAFETY: it may be called at any time.
        unsafe { (self.functions.MPI_Finalized)(&mut has_ended) };
        has_ended != 0
    }

    /// Nothing may be called afterwards.
    pub fn end(&mut self) {
        if self.is_own {
            // SAFETY: this process has started MPI, and has no request left.
            unsafe { (self.functions.MPI_Finalize)() };
        }
    }
}
