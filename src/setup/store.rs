//! Saving the choice of a store, since a host starts hooks and servers without our flags.

use backend::local::roots::CONFIG_FILE;
use backend::store::Address;
use engine::Identity;
use engine::api::{Refusal, Result};
use toml_edit::DocumentMut;

use super::flawed;
use super::plan::Plan;
use crate::builder::{StoreChoice, WorkspaceBuilder};

const UNSEEN_VARIABLES: &str = "Hosts do not pass every variable on to hooks and servers. Keep the \
    store and the workspace in writefence.toml, and the password in ~/.pgpass.";

/// Returns a note if the store is a database.
pub fn add(plan: &mut Plan, choice: &StoreChoice) -> Result<Option<String>> {
    let (builder, settings) = (WorkspaceBuilder::of(plan.root(), choice), choice.settings());
    let note = builder
        .as_ref()
        .is_ok_and(WorkspaceBuilder::uses_database)
        .then(|| UNSEEN_VARIABLES.into());
    if settings.is_empty() {
        return Ok(note);
    }
    builder?.open(Identity::passing(None)?)?;
    if settings.iter().any(|(_, value)| Address::shows_password(value)) {
        return Err(Refusal::argument(format!(
            "A password does not belong in {CONFIG_FILE}. Take it out of the URL, and put it in \
             ~/.pgpass."
        )));
    }
    // From the file, a URL may choose less than from a flag.
    settings
        .iter()
        .filter_map(|(_, url)| Address::parse_projects(url))
        .try_for_each(|it| it.map(drop))?;
    let old = String::from_utf8(plan.read(CONFIG_FILE)?.unwrap_or_default()).ok();
    let document = old.and_then(|old| old.parse::<DocumentMut>().ok());
    let mut document = document.ok_or_else(|| flawed(CONFIG_FILE, 1, "it is not TOML in UTF-8"))?;
    for (key, value) in settings {
        if document.get(key).and_then(|old| old.as_str()) != Some(value) {
            document[key] = toml_edit::value(value);
        }
    }
    plan.write(CONFIG_FILE, document.to_string().into())?;
    Ok(note)
}
