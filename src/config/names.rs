//! Which names are plain enough to stand in a Dockerfile, a script or SQL.

use regex::Regex;

use crate::base::text::pattern;

/// Each server that a service can have, and what stands for it in an address's scheme or an image's
/// name.
const SERVERS: [(&str, &str); 4] = [
    ("postgresql", "postgres|postgis|pgsql"),
    ("mysql", "mysql|mariadb"),
    ("redis", "redis|valkey"),
    ("mongodb", "mongo"),
];

/// The server that a word such as `postgres:16` or `mysql+pymysql` stands for.
pub fn server_kind(word: &str) -> Option<&'static str> {
    let is_named = |names: &str| {
        Regex::new(&format!("(?i)(^|[/:])({names})")).is_ok_and(|form| form.is_match(word))
    };
    let server = SERVERS.iter().find(|(_, names)| is_named(names));
    server.map(|(kind, _)| *kind)
}

pub fn is_image_name(name: &str) -> bool {
    pattern!(r"^[A-Za-z0-9][A-Za-z0-9_./:@-]*$").is_match(name)
}

pub fn is_plain(word: &str) -> bool {
    pattern!(r"^[A-Za-z0-9_][A-Za-z0-9_.+-]{0,62}$").is_match(word)
}

pub fn is_variable(name: &str, value: &str) -> bool {
    pattern!(r"^[A-Za-z_][A-Za-z0-9_]*$").is_match(name) && !value.contains(char::is_control)
}
