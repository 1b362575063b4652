//! What a name says about a file that git does not track.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// Nobody keeps work in these, whether git ignores them or not.
const CACHE_FOLDERS: &str = "node_modules bower_components __pycache__ .pytest_cache .mypy_cache
    .ruff_cache .hypothesis .tox .nox .gradle .next .nuxt .svelte-kit .turbo .parcel-cache
    .nyc_output .dart_tool .stack-work .zig-cache .ccls-cache";
/// A folder that has one of these is a cache, a virtual environment or a build tree.
const CACHE_MARKS: [&str; 3] = ["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"];
/// These are a build's only where git ignores them.
const BUILD_FOLDERS: &str = "build _build dist dist-newstyle target bin obj coverage htmlcov .cache
    .build .eggs .venv venv vendor deps Pods DerivedData zig-out _site generated test-results
    playwright-report";
/// People keep results in this one too, so it also needs a build file beside it.
const OUTPUT_FOLDER: &str = "out";
const BUILD_FILES: &str = "package.json tsconfig.json build.gradle build.gradle.kts pom.xml go.mod
    Cargo.toml CMakeLists.txt build.mill foundry.toml .gn";
const BUILD_ENDINGS: &str = ".log .o .obj .a .so .dylib .dll .exe .out .d .pyc .pyo .class .jar .beam
    .hi .map .tsbuildinfo .pid .prof .gcda .gcno .aux .toc .egg-info .coverage .DS_Store .eslintcache
    .lock -lock.json -lock.yaml coverage.xml junit.xml .lcov lcov.info .wasm .whl .min.js .min.css";
/// How a compiled program starts: ELF, and Mach-O.
const PROGRAM_MAGIC: [&[u8; 4]; 2] = [b"\x7fELF", b"\xcf\xfa\xed\xfe"];
const SECRET_ENDINGS: &str = ".env .envrc .pgpass .netrc .npmrc .pypirc .htpasswd .git-credentials
    .pem .key .p8 .p12 .pfx .ppk .jks .keystore .kdbx id_rsa id_dsa id_ecdsa id_ed25519 .tfvars
    .tfstate kubeconfig credentials.json service-account.json secrets.json secrets.toml secrets.yaml
    secrets.yml";
const TEMPLATE_ENDINGS: &str = ".example .sample .template .dist";

fn is_among(name: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == name)
}

fn has_ending(name: &str, endings: &str) -> bool {
    endings.split_ascii_whitespace().any(|ending| name.ends_with(ending))
}

/// Such as `app.log.2.gz` or `dev.log-20260101`.
fn is_rotated_log(name: &str) -> bool {
    name.rsplit_once(".log").is_some_and(|(_, rest)| {
        rest.strip_prefix(['.', '-']).is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit()))
    })
}

fn is_compiled_program(path: &Path) -> bool {
    let mut start = [0; 4];
    path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && PROGRAM_MAGIC.contains(&&start)
}

/// Whether a build makes all that is at `path` again. Its folders are not looked at.
pub fn is_rebuildable(path: &Path, is_folder: bool, is_ignored: bool) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_beside = |file| path.with_file_name(file).exists();
    let is_output = || name == OUTPUT_FOLDER && BUILD_FILES.split_ascii_whitespace().any(is_beside);
    let is_made = || has_ending(&name, BUILD_ENDINGS) || is_rotated_log(&name);
    (is_ignored && (is_made() || is_compiled_program(path)))
        || (is_folder
            && (is_among(&name, CACHE_FOLDERS)
                || (is_ignored && (is_among(&name, BUILD_FOLDERS) || is_output()))
                || CACHE_MARKS.iter().any(|mark| path.join(mark).exists())))
}

/// Whether it is named as files with passwords or keys are.
pub fn is_named_like_a_secret(path: &str) -> bool {
    let name = &path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    (name.starts_with(".env.") || has_ending(name, SECRET_ENDINGS))
        && !has_ending(name, TEMPLATE_ENDINGS)
}
