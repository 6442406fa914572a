//! The tokens of the registries that the user's Cargo settings name.

use std::collections::BTreeSet;

use toml::Value;

use super::{RegistryLogin, UserFolders, UserRegistries, in_variable, web_url};

pub fn read(user: &UserFolders, found: &mut UserRegistries) {
    let home = user.path("CARGO_HOME", ".cargo").unwrap_or_default();
    // The first file that has a setting decides.
    let files =
        ["credentials", "credentials.toml", "config", "config.toml"].map(|name| user.read_toml(&home.join(name)));
    found.authorities.extend(files.iter().find_map(|file| file.get("http")?.get("cainfo")?.as_str()).map(Into::into));

    let registries: Vec<_> = files.iter().filter_map(|file| file.get("registries")?.as_table()).flatten().collect();
    let in_variables =
        user.variables.keys().filter_map(|name| name.strip_prefix("CARGO_REGISTRIES_")?.strip_suffix("_INDEX"));
    let names: BTreeSet<_> =
        registries.iter().map(|(name, _)| *name).map(String::as_str).chain(in_variables).map(in_variable).collect();
    for name in names {
        let setting = |key: &str| {
            let tables = registries.iter().filter(|(written, _)| in_variable(written) == name);
            let in_file = tables.filter_map(|(_, table)| table.get(key)).find_map(Value::as_str);
            user.variable(&format!("CARGO_REGISTRIES_{name}_{}", in_variable(key))).or(in_file)
        };
        let index = setting("index").and_then(|index| web_url(index.strip_prefix("sparse+")?));
        if let Some((index, token)) = index.zip(setting("token")) {
            // Cargo sends its token as the whole header.
            let login = RegistryLogin { authorization: token.to_owned(), source: "your Cargo settings".to_owned() };
            found.add_index(index, &["index"], login);
        }
    }
}
