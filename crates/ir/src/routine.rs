//! Leaf routines: functions of the runtime that compiled code calls directly. None throws or stops for the collector.

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    /// Its result depends on its arguments alone, and it never declines.
    Pure,
    Reads,
    /// It may change elements of arrays.
    Writes,
}

macro_rules! routines {
    ($($routine:ident $effect:ident $(, $class:literal $name:literal ($descriptor:pat))*;)*) => {
        /// Each takes the arguments of the methods that it replaces. Unless it is pure, it checks them all, and may
        /// give [`Routine::DECLINED`]; the method is then called, and repeats anything that the routine did. A method
        /// that returns an array returns the last one among its arguments.
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        #[repr(u8)]
        pub enum Routine {
            $($routine),*
        }

        impl Routine {
            pub const ALL: [Routine; [$(Routine::$routine),*].len()] = [$(Routine::$routine),*];

            fn effect(self) -> Effect {
                match self {
                    $(Routine::$routine => Effect::$effect),*
                }
            }

            pub(crate) fn replacing(class: &str, name: &str, descriptor: &str) -> Option<Routine> {
                match (class, name, descriptor) {
                    $($(($class, $name, $descriptor) => Some(Routine::$routine),)*)*
                    _ => None,
                }
            }
        }
    };
}

routines! {
    FloatRem Pure;
    DoubleRem Pure;
    Sin Pure, "java/lang/Math" "sin" (_);
    Cos Pure, "java/lang/Math" "cos" (_);
    Tan Pure, "java/lang/Math" "tan" (_);
    Exp Pure, "java/lang/Math" "exp" (_);
    Log Pure, "java/lang/Math" "log" (_);
    Log10 Pure, "java/lang/Math" "log10" (_);
    Pow Pure, "java/lang/Math" "pow" (_);
    IsPrimitive Pure, "java/lang/Class" "isPrimitive" (_);
    IdentityHash Reads, "java/lang/Object" "hashCode" (_), "java/lang/System" "identityHashCode" (_);
    ArrayCopy Writes, "java/lang/System" "arraycopy" (_);
    CopyBytes Writes;
    ArraysEqual Reads, "java/lang/StringLatin1" "equals" (_), "java/lang/StringUTF16" "equals" (_),
        "java/util/Arrays" "equals" ("([B[B)Z" | "([C[C)Z");
    Mismatch Reads, "jdk/internal/util/ArraysSupport" "vectorizedMismatch" (_);
    HashArray Reads, "jdk/internal/util/ArraysSupport" "vectorizedHashCode" (_);
    CompareLatin1 Reads, "java/lang/StringLatin1" "compareTo" ("([B[B)I");
    IndexOfLatin1 Reads, "java/lang/StringLatin1" "indexOf" ("([BI[BII)I");
    IndexOfByte Reads, "java/lang/StringLatin1" "indexOfChar" ("([BIII)I");
    HashLatin1 Reads, "java/lang/StringLatin1" "hashCode" (_);
    CompareUtf16 Reads, "java/lang/StringUTF16" "compareTo" ("([B[B)I");
    IndexOfChar Reads, "java/lang/StringUTF16" "indexOfChar" ("([BIII)I");
    HashUtf16 Reads, "java/lang/StringUTF16" "hashCode" (_);
    HasNegatives Reads, "java/lang/StringCoding" "hasNegatives" (_);
    CountPositives Reads, "java/lang/StringCoding" "countPositives" ("([BII)I");
    Inflate Writes, "java/lang/StringLatin1" "inflate" ("([BI[CII)V" | "([BI[BII)V");
    Compress Writes, "java/lang/StringUTF16" "compress" ("([CI[BII)I" | "([BI[BII)I");
    EncodeAscii Writes, "java/lang/StringCoding" "implEncodeAsciiArray" (_);
    MultiplyToLength Writes, "java/math/BigInteger" "implMultiplyToLen" (_);
    SquareToLength Writes, "java/math/BigInteger" "implSquareToLen" (_);
    MultiplyAdd Writes, "java/math/BigInteger" "implMulAdd" (_);
    MontgomeryMultiply Writes, "java/math/BigInteger" "implMontgomeryMultiply" (_);
    MontgomerySquare Writes, "java/math/BigInteger" "implMontgomerySquare" (_);
    SortInts Writes, "java/util/DualPivotQuicksort" "sort" ("(Ljava/util/DualPivotQuicksort$Sorter;[IIII)V");
    SortLongs Writes, "java/util/DualPivotQuicksort" "sort" ("(Ljava/util/DualPivotQuicksort$Sorter;[JIII)V");
    Base64Encode Writes, "java/util/Base64$Encoder" "encodeBlock" ("([BII[BIZ)V");
    Base64Decode Writes, "java/util/Base64$Decoder" "decodeBlock" ("([BII[BIZ)I" | "([BII[BIZZ)I");
    Crc32 Reads, "java/util/zip/CRC32" "updateBytes0" (_);
    Adler32 Reads, "java/util/zip/Adler32" "updateBytes" (_);
    Sha1 Writes, "sun/security/provider/SHA" "implCompress0" (_);
    Sha256 Writes, "sun/security/provider/SHA2" "implCompress0" (_);
    Sha512 Writes, "sun/security/provider/SHA5" "implCompress0" (_);
    GaloisHash Writes, "com/sun/crypto/provider/GHASH" "processBlocks" ("([BII[J[J)V");
    AesEncrypt Writes, "com/sun/crypto/provider/AESCrypt" "implEncryptBlock" (_);
    AesDecrypt Writes, "com/sun/crypto/provider/AESCrypt" "implDecryptBlock" (_);
}

impl Routine {
    pub const DECLINED: u64 = u64::MAX;

    pub(crate) fn is_pure(self) -> bool {
        self.effect() == Effect::Pure
    }

    pub(crate) fn writes_arrays(self) -> bool {
        self.effect() == Effect::Writes
    }
}
