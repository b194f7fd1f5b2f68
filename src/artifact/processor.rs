//! What a program's native code needs of the processor that runs it.

use std::sync::LazyLock;
use std::{env, fmt};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::types::{Error, ErrorKind, Result};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Processor {
    /// `x86_64` or `aarch64`.
    pub architecture: String,
    /// The extensions that the code may use.
    pub features: Vec<String>,
}

/// The features that also need the system's leave.
const AMX: [&str; 3] = ["amx-tile", "amx-int8", "amx-bf16"];

/// Defines the features that generated code may use, and whether this processor has one.
macro_rules! features {
    ($($architecture:literal by $detected:ident [$($name:tt)*])*) => {
        #[cfg(feature = "compiler")]
        const FEATURES: &[&str] = &[$($($name,)*)*];

        fn is_present(feature: &str) -> bool {
            match feature {
                $($(
                    #[cfg(target_arch = $architecture)]
                    $name => std::arch::$detected!($name),
                )*)*
                _ => AMX.contains(&feature) && Processor::may_use_amx(),
            }
        }
    };
}

features! {
    "x86_64" by is_x86_feature_detected [
        "sse3" "ssse3" "sse4.1" "sse4.2" "sse4a" "popcnt" "avx" "avx2" "fma" "f16c" "bmi1" "bmi2"
        "lzcnt" "movbe" "adx" "tbm" "gfni" "avxvnni" "avxvnniint8" "avxvnniint16" "avxifma"
        "avxneconvert" "avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl" "avx512vbmi"
        "avx512vbmi2" "avx512vnni" "avx512bitalg" "avx512vpopcntdq" "avx512ifma" "avx512bf16"
        "avx512fp16"
    ]
    "aarch64" by is_aarch64_feature_detected [
        "lse" "rcpc" "rdm" "dotprod" "fp16" "fhm" "bf16" "i8mm" "sha3" "sve" "sve2"
    ]
}

impl Processor {
    /// The needs of code for a target of LLVM's, which `has` features by their names there.
    #[cfg(feature = "compiler")]
    pub fn of_target(triple: &str, has: impl Fn(&str) -> bool) -> Self {
        let in_llvm = |name| match name {
            "bmi1" => "bmi",
            "fp16" => "fullfp16",
            "fhm" => "fp16fml",
            same => same,
        };
        let features = FEATURES.iter().chain(&AMX).filter(|&&name| has(in_llvm(name)));
        Self {
            architecture: triple.split('-').next().unwrap_or_default().into(),
            features: features.map(|&name| name.into()).collect(),
        }
    }

    /// Whether this processor has AMX, and Linux lets this process use it. The first call asks.
    pub fn may_use_amx() -> bool {
        static IS_GRANTED: LazyLock<bool> = LazyLock::new(request_amx);
        *IS_GRANTED
    }

    /// Refuses code that this machine cannot run.
    pub fn admit(&self) -> Result<()> {
        let missing = self.features.iter().filter(|name| !is_present(name)).join(", ");
        let (wanted, own) = (&self.architecture, env::consts::ARCH);
        let cause = if wanted != own {
            format!("is compiled for {wanted}, but this machine is {own}")
        } else if !missing.is_empty() {
            format!("needs {missing}, which this processor lacks")
        } else {
            return Ok(());
        };
        let message = format!("the program {cause}; compile it for another target");
        Err(Error::new(ErrorKind::FailedPrecondition, message))
    }
}

/// Linux grants the state of the tiles only where there are any, and all that have them multiply
/// both bytes and bf16.
fn request_amx() -> bool {
    cfg_select! {
        target_arch = "x86_64" => {
            let (request_permission, tile_data): (libc::c_long, libc::c_long) = (0x1023, 18);
            // SAFETY: this call takes two numbers, and touches no memory.
            unsafe { libc::syscall(libc::SYS_arch_prctl, request_permission, tile_data) == 0 }
        }
        _ => { false }
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.architecture)?;
        self.features.iter().try_for_each(|feature| write!(f, " +{feature}"))
    }
}
