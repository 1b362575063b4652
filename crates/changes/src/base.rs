//! What git has of a file, in the form that it would have on the disk.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use backend::git::{Checkout, Conversion, Object, with_crlf};
use engine::Attempt;
use engine::api::{Refusal, Result};
use engine::history::Keyframes;
use protocol::{Bytes, Content, as_bytes};

use crate::chain::Chain;

/// The versions that are put through a file's filter, in search of the one that git has.
const MOST_FILTERED: usize = 16;

#[derive(Clone, Default)]
pub struct Base {
    /// Where git has it, which differs from the file's path after a rename.
    pub path: String,
    pub object: Option<Object>,
    /// `None` also if it is too large.
    pub bytes: Bytes,
    pub content: Content,
    pub is_executable: bool,
}

/// The bases of some files, fetched together.
pub struct Bases<'a> {
    pub git: Option<&'a Checkout>,
    objects: BTreeMap<String, Option<Object>>,
    blobs: BTreeMap<String, Arc<Vec<u8>>>,
    /// Seldom needed, and then for all.
    conversions: OnceLock<Result<BTreeMap<String, Conversion>>>,
}

impl<'a> Bases<'a> {
    pub fn fetch(
        git: Option<&'a Checkout>,
        objects: BTreeMap<String, Option<Object>>,
    ) -> Result<Self> {
        let ids: Vec<&str> = objects.values().flatten().map(|it| it.id.as_str()).collect();
        let blobs = git.map(|git| git.blobs(&ids)).transpose()?.unwrap_or_default();
        let blobs = blobs.into_iter().map(|(id, bytes)| (id, bytes.into())).collect();
        Ok(Self { git, objects, blobs, conversions: OnceLock::new() })
    }

    pub fn has(&self, path: &str) -> bool {
        self.objects.get(path).is_some_and(Option::is_some)
    }

    pub fn of(&self, path: &str) -> Base {
        let object = self.objects.get(path).cloned().flatten();
        let bytes = object.as_ref().and_then(|it| self.blobs.get(&it.id)).cloned();
        let id = object.as_ref().map(|it| it.id.as_bytes());
        let content = Content::of(as_bytes(&bytes).or(id));
        let is_executable = object.as_ref().is_some_and(|it| it.mode == Object::EXECUTABLE);
        Base { path: path.into(), object, bytes, content, is_executable }
    }

    pub fn conversion(&self, path: &str) -> Result<Conversion> {
        let Some(git) = self.git else { return Ok(Conversion::None) };
        let paths = || Vec::from_iter(self.objects.keys().map(String::as_str));
        let all = self.conversions.get_or_init(|| Ok(git.conversions(&paths())?));
        let conversion = all.as_ref().map_err(Refusal::clone)?.get(path).copied();
        // Git leaves the line ends of a file alone that it has with CRLF.
        let has_crlf = as_bytes(&self.of(path).bytes).is_some_and(|it| it.contains(&b'\r'));
        Ok(conversion
            .filter(|it| *it == Conversion::Filter || !has_crlf)
            .unwrap_or(Conversion::None))
    }

    /// For a base that is no version of the file. `None` if git does not convert it.
    pub fn on_disk(&self, base: &Base, chain: &mut Chain<'_, '_>) -> Attempt<Option<Base>> {
        let (Some(git), Some(object), Some(bytes)) = (self.git, &base.object, &base.bytes) else {
            return Ok(None);
        };
        let with = |bytes: Arc<Vec<u8>>| {
            Ok(Some(Base {
                content: Content::of(Some(&bytes)),
                bytes: Some(bytes),
                ..base.clone()
            }))
        };
        let conversion = self.conversion(&base.path)?;
        let (txn, keyframes) = (chain.txn, &mut Keyframes::default());
        for index in (0..MOST_FILTERED).filter(|_| conversion != Conversion::None) {
            let Some(link) = chain.link(index)? else { break };
            let Some(text) = link.bytes(txn, keyframes)?.flatten() else { continue };
            if conversion == Conversion::LineEnds {
                let converted = with_crlf(bytes).filter(|_| text.contains(&b'\r'));
                return converted.map_or(Ok(None), |it| with(it.into()));
            } else if git.id_of(&base.path, &text).map_err(Refusal::from)? == object.id {
                return with(text);
            }
        }
        match conversion {
            Conversion::Filter => {
                git.smudged(&base.path, &object.id).map_or(Ok(None), |it| with(it.into()))
            }
            _ => Ok(None),
        }
    }
}
