//! What the caller can choose.

/// How much a debugger can see.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Mode {
    /// Keeps every local variable, and a stop for each line.
    #[default]
    Debug,
    /// The smallest code, with the lines that stack traces need.
    Release,
}

/// How classes are spread over files.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Packaging {
    /// `classes.dex`, `classes2.dex` and so on.
    #[default]
    Indexed,
    /// A file for each class, synthetic ones included. Implies intermediate output.
    FilePerClass,
    /// A file for each input class, which also holds its synthetic classes. Implies intermediate output.
    FilePerClassFile,
}

/// What becomes of `assert`.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum AssertionAction {
    /// Removed, with all that only it used.
    Disable,
    /// Always checked.
    Enable,
    /// Left for the runtime to switch.
    Passthrough,
    /// Always checked; a failure calls this static `(Throwable)V` method and carries on.
    Handler {
        /// Such as `com.example.Checks`.
        class: String,
        method: String,
    },
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct AssertionRule {
    pub action: AssertionAction,
    /// `p...` is a package with its subpackages, `p.A` a class with its nested classes, `...` the unnamed package, and
    /// none is everything.
    pub scope: Option<String>,
}

/// The defaults are D8's.
#[derive(Clone, Debug)]
pub struct Options {
    pub mode: Mode,
    /// The oldest Android API level that must run the output.
    pub min_api: u32,
    pub packaging: Packaging,
    /// The output will be merged later: synthetic classes are marked.
    pub intermediate: bool,
    /// Global synthetic classes go to [`Output::globals`](crate::Output::globals), and not into the DEX files.
    pub separate_globals: bool,
    /// Rewrite language features and library calls that `min_api` lacks.
    pub desugar: bool,
    /// The last rule that matches a class decides. Where none does, assertions are removed.
    pub assertions: Vec<AssertionRule>,
    /// The code is part of Android itself, so library methods are not backported.
    pub android_platform_build: bool,
    /// Synthetic classes' names say what they are for.
    pub verbose_synthetic_names: bool,
    /// Classes that must be in `classes.dex`, named as `java/lang/Object`. Only below API 21.
    pub main_dex_classes: Option<Vec<String>>,
    /// Classes that start-up loads, in that order, named as `java/lang/Object`. They get the first files.
    pub startup_classes: Vec<String>,
    /// Profiles to rewrite into [`Output::art_profiles`](crate::Output::art_profiles).
    pub art_profiles: Vec<Vec<crate::lists::ProfileRule>>,
    /// Pairs of a class's name in the input and its name before obfuscation, by which classes are spread over files.
    pub original_names: Vec<(String, String)>,
    /// The output is the same for any number. None uses every core.
    pub threads: Option<std::num::NonZeroUsize>,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            mode: Mode::Debug,
            min_api: 1,
            packaging: Packaging::Indexed,
            intermediate: false,
            separate_globals: false,
            desugar: true,
            assertions: Vec::new(),
            android_platform_build: false,
            verbose_synthetic_names: false,
            main_dex_classes: None,
            startup_classes: Vec::new(),
            art_profiles: Vec::new(),
            original_names: Vec::new(),
            threads: None,
        }
    }
}

impl Options {
    pub(crate) fn is_release(&self) -> bool {
        self.mode == Mode::Release
    }

    pub(crate) fn is_intermediate(&self) -> bool {
        self.intermediate || self.packaging != Packaging::Indexed
    }

    pub(crate) fn dex_version(&self) -> u32 {
        match self.min_api {
            ..24 => 35,
            24..26 => 37,
            26..28 => 38,
            28.. => 39,
        }
    }
}
