//! PowerShell's usual commands for files. Its simple command lines read much like bash's.

use crate::shell::is_among;
use crate::shell::stream::Stream;
use crate::shell::walk::Shell;

const PATH_OPTIONS: &str = "-path -literalpath -filepath";
const VALUED_OPTIONS: &str = "-value -encoding -inputobject -erroraction -width";
/// With these, fewer files are touched than are named.
const NARROWING_OPTIONS: &str = "-whatif -filter -include -exclude -noclobber";

impl Shell {
    /// False for any other program.
    pub(super) fn cmdlet(&mut self, name: &str, args: &[String]) -> bool {
        let has = |names: &str| args.iter().any(|it| is_among(&it.to_ascii_lowercase(), names));
        let paths = paths(args);
        match (name.to_ascii_lowercase().as_str(), paths.first()) {
            _ if has(NARROWING_OPTIONS) => return false,
            ("remove-item", _) => {
                let recursive = has("-recurse").then(|| "-r".to_owned());
                self.remove(&[recursive.as_slice(), &paths].concat());
            }
            ("move-item", _) => self.transfer("mv", &paths),
            ("copy-item", _) => self.transfer("cp", &paths),
            (name @ ("set-content" | "add-content" | "out-file" | "clear-content"), Some(path)) => {
                // What is piped in may have been read from the file, which is then edited.
                let appends = name == "add-content" || has("-append");
                let input = if paths.len() > 1 { Stream::unknown() } else { self.input() };
                let sink = self.open(path, appends);
                self.send(&sink, input.processed());
            }
            _ => return false,
        }
        self.effects.opaque = true;
        true
    }
}

/// The arguments that are no option, nor the value of one that takes no path.
fn paths(args: &[String]) -> Vec<String> {
    let (mut named, mut unnamed, mut args) = (Vec::new(), Vec::new(), args.iter());
    while let Some(arg) = args.next() {
        match arg.to_ascii_lowercase() {
            option if option == "-destination" => unnamed.extend(args.next().cloned()),
            option if is_among(&option, PATH_OPTIONS) => named.extend(args.next().cloned()),
            option if is_among(&option, VALUED_OPTIONS) => _ = args.next(),
            option if option.starts_with('-') => {}
            _ => unnamed.push(arg.clone()),
        }
    }
    [named, unnamed].concat()
}
