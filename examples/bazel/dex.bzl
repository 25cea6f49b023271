"""A rule that dexes jars, or merges DEX, on Dexel's persistent worker."""

def _dex(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ".zip")
    arguments = ctx.actions.args()
    arguments.add("--release" if ctx.var["COMPILATION_MODE"] == "opt" else "--debug")
    arguments.add("--min-api", ctx.attr.min_api)
    if ctx.attr.intermediate:
        arguments.add("--intermediate")
    arguments.add_all(ctx.files.lib, before_each = "--lib")
    arguments.add_all(ctx.files.classpath, before_each = "--classpath")
    arguments.add("--output", output)
    arguments.add_all(ctx.files.srcs)

    # A worker gets this file's lines as a request. Any other strategy passes it as @FILE.
    arguments.use_param_file("@%s", use_always = True)
    arguments.set_param_file_format("multiline")
    ctx.actions.run(
        executable = ctx.executable.dexel,
        arguments = ["dex", arguments],
        inputs = ctx.files.srcs + ctx.files.classpath + ctx.files.lib,
        outputs = [output],
        mnemonic = "Dexel",
        progress_message = "Dexing %{label}",
        execution_requirements = {
            "supports-workers": "1",
            "supports-multiplex-workers": "1",
            "supports-multiplex-sandboxing": "1",
        },
    )
    return [DefaultInfo(files = depset([output]))]

dex = rule(
    implementation = _dex,
    doc = "Makes NAME.zip, which holds classes.dex and any further DEX files.",
    attrs = {
        "srcs": attr.label_list(allow_files = True, doc = "Jars, AARs, or the outputs of other dex rules."),
        "classpath": attr.label_list(allow_files = True, doc = "Jars that srcs use, and that are dexed elsewhere."),
        "lib": attr.label_list(allow_files = True, doc = "The platform's android.jar."),
        "min_api": attr.int(default = 21),
        "intermediate": attr.bool(doc = "Whether another dex rule will merge the output."),
        "dexel": attr.label(default = "//:dexel", allow_single_file = True, executable = True, cfg = "exec"),
    },
)
