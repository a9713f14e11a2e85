//! The first tier: the words of a file, found without parsing it.

use memchr::memmem;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::syntax::{Conventions, Language};

/// A class's header has ended by this many words, whatever follows.
const HEADER_WORDS: u8 = 32;

/// A word's hash. Two words that share one only cost a needless parse.
type Hash = u32;

/// A word to look for, in both the forms that a file may have it in.
#[derive(Clone, Copy)]
pub struct Term {
    exact: Hash,
    folded: Hash,
}

impl Term {
    pub fn new(word: &str) -> Self {
        let word = word
            .trim_start_matches(['$', '#'])
            .trim_end_matches(['?', '!'])
            .as_bytes();
        Self {
            exact: hash(word, false),
            folded: hash(word, true),
        }
    }

    /// For text such as `user-profile`, which is several words: the longest of them.
    pub fn within(text: &str) -> Self {
        let words = text.split(|c: char| c.is_ascii() && !is_in_word(c as u8));
        Self::new(words.max_by_key(|word| word.len()).unwrap_or_default())
    }

    /// A module's name as an import has it: at the start of a string, or after a slash.
    pub fn imported(module: &str) -> Self {
        let mut words = module.split(|c: char| c.is_ascii() && !is_in_word(c as u8));
        let Self { exact, folded } =
            Self::new(words.find(|word| !word.is_empty()).unwrap_or_default());
        Self {
            exact: !exact,
            folded: !folded,
        }
    }

    pub fn hash(self, ignores_case: bool) -> Hash {
        if ignores_case {
            self.folded
        } else {
            self.exact
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Lexicon {
    /// Sorted big-endian hashes, as bytes so that the cache loads them with one copy.
    #[serde(with = "serde_bytes")]
    words: Box<[u8]>,
    /// The words that follow a declaring keyword.
    pub declared: Box<[Hash]>,
    /// Each class's name with each other name in its header.
    pub bases: Box<[(Hash, Hash)]>,
    pub is_bundle: bool,
    ignores_case: bool,
}

impl Lexicon {
    pub fn of(text: &[u8], language: Option<&Language>) -> Self {
        let ignores_case = language.is_some_and(|language| language.traits.ignores_case);
        let conventions = language.map_or(&Conventions::NONE, |language| &language.conventions);
        let hashes = |words: &[&str]| {
            words
                .iter()
                .map(|word| hash(word.as_bytes(), ignores_case))
                .collect()
        };
        let mut declarations = Declarations {
            keywords: hashes(conventions.declaring),
            ..Declarations::default()
        };
        let mut headers = Headers {
            keywords: hashes(conventions.class_keywords),
            connectives: hashes(&["extends", "implements"]),
            is_one_line: conventions.base_follows_less_than,
            ..Headers::default()
        };
        let mut words = FxHashSet::with_capacity_and_hasher(text.len() / 32, Default::default());
        let imports_by_path = language.is_some_and(|language| language.traits.explicit_exports);
        let mut at = 0;
        while let Some(gap) = text[at..].iter().position(|&byte| is_in_word(byte)) {
            let (before, rest) = text[at..].split_at(gap);
            let length = rest
                .iter()
                .position(|&byte| !is_in_word(byte))
                .unwrap_or(rest.len());
            let word = hash(&rest[..length], ignores_case);
            words.insert(word);
            if imports_by_path && before.iter().any(|byte| b"/'\"`".contains(byte)) {
                words.insert(!word);
            }
            declarations.take(before, word, at == 0);
            headers.take(before, word);
            at += gap + length;
        }
        if let Some(outline) = conventions.outline.map(|outline| outline(text)) {
            let hash = |word| hash(word, ignores_case);
            declarations
                .names
                .extend(outline.declared.into_iter().map(hash));
            let bases = outline.bases.into_iter();
            headers
                .bases
                .extend(bases.map(|(class, base)| (hash(class), hash(base))));
        }
        let mut words: Vec<_> = words.into_iter().collect();
        words.sort_unstable();
        declarations.names.sort_unstable();
        declarations.names.dedup();
        Self {
            words: words.into_iter().flat_map(Hash::to_be_bytes).collect(),
            declared: declarations.names.into(),
            bases: headers.bases.into(),
            is_bundle: imports_by_path && is_bundle(text),
            ignores_case,
        }
    }

    pub fn has(&self, term: Term) -> bool {
        let wanted = term.hash(self.ignores_case).to_be_bytes();
        self.words.as_chunks::<4>().0.binary_search(&wanted).is_ok()
    }
}

/// Finds the `Name` of `func Name(`, `func (s *Server) Name(`, `var a, Name`, `define("Name"` and
/// of each line of `const ( … )`.
#[derive(Default)]
struct Declarations {
    keywords: Vec<Hash>,
    names: Vec<Hash>,
    state: Declaring,
}

#[derive(Clone, Copy, Default)]
enum Declaring {
    #[default]
    Nothing,
    AfterKeyword,
    AfterName,
    /// Within this many brackets after the keyword.
    InGroup(i32),
}

impl Declarations {
    /// `gap` is what stands between the last word and this one.
    fn take(&mut self, gap: &[u8], word: Hash, is_first: bool) {
        let is_keyword = self.keywords.contains(&word);
        if !is_keyword && matches!(self.state, Declaring::Nothing) {
            return;
        }
        let starts_line = gap.contains(&b'\n') || gap.contains(&b'\r');
        let opened = |byte: &u8| i32::from(*byte == b'(') - i32::from(*byte == b')');
        let opened: i32 = gap.iter().map(opened).sum();
        let (declares, next) = match self.state {
            Declaring::InGroup(depth) if depth + opened > 0 => {
                let is_listed = gap.contains(&b',') || starts_line;
                (
                    is_listed && depth + opened == 1,
                    Declaring::InGroup(depth + opened),
                )
            }
            // `public function` and "the function that…" declare nothing at the top level.
            _ if is_keyword && (is_first || gap != b" ") => (false, Declaring::AfterKeyword),
            Declaring::AfterKeyword if is_keyword => (false, Declaring::AfterKeyword),
            Declaring::AfterKeyword if opened > 0 => (true, Declaring::InGroup(opened)),
            Declaring::AfterKeyword => (true, Declaring::AfterName),
            Declaring::InGroup(_) => (!starts_line, Declaring::Nothing),
            Declaring::AfterName if matches!(gap.trim_ascii(), b"," | b"::") => {
                (true, Declaring::AfterName)
            }
            Declaring::AfterName | Declaring::Nothing => (false, Declaring::Nothing),
        };
        self.names.extend(declares.then_some(word));
        self.state = next;
    }
}

/// Finds the bases in `class Name extends Base implements Other {` and `class Name(Base):`.
#[derive(Default)]
struct Headers {
    keywords: Vec<Hash>,
    connectives: Vec<Hash>,
    is_one_line: bool,
    bases: Vec<(Hash, Hash)>,
    /// The header that is open: its class, once that is named.
    class: Option<Hash>,
    words_left: u8,
    /// How many brackets of type arguments are open.
    depth: i32,
}

impl Headers {
    fn take(&mut self, gap: &[u8], word: Hash) {
        if self.keywords.contains(&word) && !gap.ends_with(b".") {
            (self.class, self.words_left, self.depth) = (None, HEADER_WORDS, 0);
            return;
        }
        if self.words_left == 0 {
            return;
        }
        self.words_left -= 1;
        if self.is_one_line {
            self.depth += i32::from(gap.contains(&b'<'));
            match self.class {
                _ if gap.contains(&b'\n') => self.words_left = 0,
                Some(class) if self.depth > 0 => self.bases.push((class, word)),
                _ => self.class = Some(word),
            }
            return;
        }
        for byte in gap {
            match byte {
                b'{' | b':' | b';' | b'=' | b'"' => return self.words_left = 0,
                b'<' | b'[' => self.depth += 1,
                b'>' | b']' => self.depth -= 1,
                _ => {}
            }
        }
        match self.class {
            _ if self.connectives.contains(&word) => self.class = self.class.or(Some(0)),
            None => self.class = Some(word),
            Some(class) if self.depth == 0 => self.bases.push((class, word)),
            Some(_) => {}
        }
    }
}

/// Whether it has as many calls on each line as only a bundler writes.
pub fn is_bundle(text: &[u8]) -> bool {
    const MAX_CALLS_PER_LINE: usize = 10;
    let count = |byte| memchr::memchr_iter(byte, text).count();
    count(b'(') > MAX_CALLS_PER_LINE * (count(b'\n') + count(b'\r') + 10)
}

fn is_in_word(byte: u8) -> bool {
    static IN_WORD: [bool; 256] = {
        let (mut table, mut byte) = ([true; 256], 0u8);
        while byte < 128 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
            byte += 1;
        }
        table
    };
    IN_WORD[usize::from(byte)]
}

/// FNV-1a, which unlike the standard hashers is the same on every machine that shares a cache.
fn hash(word: &[u8], ignores_case: bool) -> Hash {
    let fold = if ignores_case { 0x20 } else { 0 };
    word.iter().fold(0x811c_9dc5, |hash, byte| {
        (hash ^ Hash::from(byte | fold)).wrapping_mul(0x0100_0193)
    })
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Whether `name` stands in `text` as a whole word.
pub fn has_name(text: &str, name: &str) -> bool {
    memmem::find_iter(text.as_bytes(), name).any(|at| {
        !text[..at].ends_with(is_in_name) && !text[at + name.len()..].starts_with(is_in_name)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lexicon(path: &str, text: &str) -> Lexicon {
        Lexicon::of(text.as_bytes(), Language::of(path))
    }

    fn declares(lexicon: &Lexicon, name: &str) -> bool {
        lexicon
            .declared
            .contains(&Term::new(name).hash(lexicon.ignores_case))
    }

    #[test]
    fn declarations_are_told_from_uses() {
        let go = lexicon(
            "a.go",
            "package a\nfunc (s *Server) Start(c Config) Report {\n\tRun()\n}\nconst (\n\tOne = f(Two)\n\tThree\n)\nvar Four, Five int\n",
        );
        for name in ["Start", "One", "Three", "Four", "Five"] {
            assert!(declares(&go, name), "{name}");
        }
        for name in ["Server", "Config", "Report", "Run", "Two"] {
            assert!(!declares(&go, name) && go.has(Term::new(name)), "{name}");
        }
        let php = lexicon(
            "a.php",
            "<?php function First() {}\nfinal class Second { public function third() {} }\ndefine('FOURTH', 1);",
        );
        assert!(
            ["first", "Second", "FOURTH"]
                .iter()
                .all(|name| declares(&php, name))
        );
        assert!(!declares(&php, "third"));
    }

    #[test]
    fn a_header_gives_its_bases_but_not_their_type_arguments() {
        let java = lexicon(
            "A.java",
            "public class A extends B<C>\n    implements D { E e; }",
        );
        let pair = |base| (Term::new("A").exact, Term::new(base).exact);
        assert_eq!(*java.bases, [pair("B"), pair("D")]);
        assert_eq!(
            *lexicon("a.py", "class A(B, D):\n    E()").bases,
            [pair("B"), pair("D")]
        );
    }
}
