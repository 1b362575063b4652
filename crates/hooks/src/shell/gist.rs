//! A few words that tell a reader which command was run. Arguments can be secret, so they are left
//! out, but for a subcommand or a script.

use super::{is_among, is_known};

const WITH_SUBCOMMANDS: &str =
    "git make cargo go npm npx pnpm yarn bun deno uv poetry pip ruff just
    gradle mvn dotnet docker terraform bundle rake mix gh biome";
const INTERPRETERS: &str = "python python3 node ruby";
const WRITERS: &str = "rm unlink mv cp sed perl awk tee truncate dd sort curl wget";
const LONGEST_WORD_CHARS: usize = 40;

#[derive(Default)]
pub struct Gist {
    words: Option<String>,
    rank: u8,
}

fn is_plain(word: &&String) -> bool {
    word.len() <= LONGEST_WORD_CHARS
        && !word.starts_with('-')
        && word.chars().all(|c| c.is_alphanumeric() || "/._-:".contains(c))
}

impl Gist {
    /// Of several programs it takes the first of those that can do the most to files.
    pub fn consider(&mut self, program: &str, args: &[String], is_opaque: bool) {
        let rank = match (program, args.first().map(String::as_str)) {
            ("git", verb) if is_opaque && verb != Some("commit") => 4,
            _ if is_among(program, WRITERS) => 3,
            _ if is_opaque => 2,
            _ => 1,
        };
        if rank <= self.rank || !is_known(program) {
            return;
        }
        let takes_word = is_among(program, WITH_SUBCOMMANDS) || is_among(program, INTERPRETERS);
        let word = args.first().filter(is_plain).filter(|_| takes_word);
        let name: String = program
            .rsplit('/')
            .next()
            .unwrap_or(program)
            .chars()
            .take(LONGEST_WORD_CHARS)
            .collect();
        self.words = Some(word.map_or_else(|| name.clone(), |word| format!("{name} {word}")));
        self.rank = rank;
    }

    pub fn into_words(self) -> Option<String> {
        self.words
    }
}
