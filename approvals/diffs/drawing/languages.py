"""Choose a Pygments lexer by file name, without Pygments' slow search."""

# A short list on purpose: one runaway regex in a little-used lexer would stall the whole process.
# Each entry is a class in `pygments.lexers`, then its extensions and whole names.
_LANGUAGES = {
    "BashLexer": ".sh .bash .zsh .ksh .bats .env .envrc .bashrc .zshrc .profile",
    "CLexer": ".c .h",
    "CMakeLexer": ".cmake cmakelists.txt",
    "CSharpLexer": ".cs",
    "ClojureLexer": ".clj .cljs .cljc .edn",
    "CppLexer": ".cc .cpp .cxx .hh .hpp .hxx",
    "CssLexer": ".css",
    "DartLexer": ".dart",
    "DiffLexer": ".diff .patch",
    "DockerLexer": ".dockerfile dockerfile containerfile",
    "ElixirLexer": ".ex .exs",
    "ErlangLexer": ".erl .hrl",
    "GoLexer": ".go",
    "GraphQLLexer": ".graphql .gql",
    "GroovyLexer": ".groovy .gradle jenkinsfile",
    "HaskellLexer": ".hs",
    "HtmlLexer": ".html .htm .vue .svelte",
    "IniLexer": ".ini .cfg .editorconfig .gitmodules .npmrc .service",
    "JavaLexer": ".java",
    "JavascriptLexer": ".js .mjs .cjs",
    "JsonLexer": ".json .jsonc .jsonl .ipynb composer.lock pipfile.lock flake.lock",
    "JsxLexer": ".jsx",
    "JuliaLexer": ".jl",
    "KotlinLexer": ".kt .kts",
    "LuaLexer": ".lua",
    "MakefileLexer": ".mk makefile gnumakefile",
    "MarkdownLexer": ".md .markdown .mdx",
    "NixLexer": ".nix",
    "OcamlLexer": ".ml .mli",
    "PerlLexer": ".pl .pm",
    "PhpLexer": ".php",
    "PowerShellLexer": ".ps1 .psm1",
    "ProtoBufLexer": ".proto",
    "PythonLexer": ".py .pyi .pyw .bzl .bazel",
    "RstLexer": ".rst",
    "RubyLexer": ".rb .rake .gemspec gemfile rakefile podfile",
    "RustLexer": ".rs",
    "ScalaLexer": ".scala .sbt",
    "ScssLexer": ".scss",
    "SqlLexer": ".sql",
    "SwiftLexer": ".swift",
    "TOMLLexer": ".toml pipfile cargo.lock poetry.lock uv.lock",
    "TerraformLexer": ".tf .tfvars .hcl",
    "TsxLexer": ".tsx",
    "TypeScriptLexer": ".ts .mts .cts",
    "XmlLexer": ".xml .svg .xsd .xsl .plist .csproj",
    "YamlLexer": ".yml .yaml",
    "ZigLexer": ".zig",
}
_BY_NAME = {name.encode(): language for language, names in _LANGUAGES.items() for name in names.split()}
_BY_INTERPRETER = {"python": "PythonLexer", "node": "JavascriptLexer", "ruby": "RubyLexer", "sh": "BashLexer"}


def language_of(path: bytes, start: str = "") -> str | None:
    """The lexer's name. `start` is the file's first characters, for a `#!` line."""
    name = path.rpartition(b"/")[2].lower()
    if language := _BY_NAME.get(name) or _BY_NAME.get(name[name.rfind(b".") :]):
        return language
    if start.startswith("#!"):
        first_line = start.partition("\n")[0]
        return next((language for word, language in _BY_INTERPRETER.items() if word in first_line), None)
    return None
