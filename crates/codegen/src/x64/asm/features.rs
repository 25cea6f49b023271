//! The instruction-set extensions that code may use beyond SSE2.

macro_rules! cpu_features {
    ($($field:ident: $name:tt,)*) => {
        /// The default is plain x86-64.
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
        pub struct CpuFeatures {
            $(pub $field: bool,)*
        }

        impl CpuFeatures {
            /// What this processor has.
            pub fn host() -> CpuFeatures {
                #[cfg(target_arch = "x86_64")]
                return CpuFeatures { $($field: std::arch::is_x86_feature_detected!($name),)* };
                #[cfg(not(target_arch = "x86_64"))]
                CpuFeatures::default()
            }

            /// One bit for each feature, for recording what saved code needs.
            pub fn bits(self) -> u32 {
                [$(self.$field),*].iter().rev().fold(0, |bits, &present| bits << 1 | u32::from(present))
            }
        }
    };
}

cpu_features! {
    sse41: "sse4.1",
    sse42: "sse4.2",
    popcnt: "popcnt",
    lzcnt: "lzcnt",
    bmi1: "bmi1",
    bmi2: "bmi2",
    adx: "adx",
    avx: "avx",
    avx2: "avx2",
    fma: "fma",
    aes: "aes",
    pclmul: "pclmulqdq",
    sha: "sha",
}
