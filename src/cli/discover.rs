//! `taskmine discover`

use anyhow::Result;
use jiff::civil::Date;

use super::output::{say, warn};
use super::{Global, MACHINE_FAILED, NO, YES, output};
use crate::base::fault::fail;
use crate::base::text::pattern;
use crate::config::Flags;
use crate::source::discover::{Discovery, Filters, Found, GitHub, Preset};

#[derive(clap::Args)]
#[command(after_help = "A token in GITHUB_TOKEN raises GitHub's rate limits.\n\
    Example: taskmine discover --preset library --min-stars 500 --limit 50 > repos.txt")]
pub struct Arguments {
    /// Words to search for, or qualifiers in GitHub's own syntax
    #[arg(value_name = "WORD")]
    words: Vec<String>,
    /// A kind of project; leaves out tutorials and link lists
    #[arg(long, value_enum, ignore_case = true)]
    preset: Option<Preset>,
    /// The main language
    #[arg(long, default_value = "python", value_parser = word)]
    language: String,
    /// Any of these topics
    #[arg(long, value_name = "T,...", value_delimiter = ',', value_parser = word)]
    topic: Vec<String>,
    /// Any of these SPDX licences [default: those that `run` accepts]
    #[arg(long, value_name = "L,...", value_delimiter = ',', value_parser = word)]
    license: Vec<String>,
    /// The fewest stars [default: 0, and 50 with a preset]
    #[arg(long, value_name = "N")]
    min_stars: Option<u32>,
    /// The most stars
    #[arg(long, value_name = "N")]
    max_stars: Option<u32>,
    /// The largest size, with the history
    #[arg(long, value_name = "N", default_value_t = 300)]
    max_megabytes: u32,
    /// Created on this day or later, such as 2025-01-31
    #[arg(long, value_name = "DATE", value_parser = day)]
    created_since: Option<Date>,
    /// Created before this day
    #[arg(long, value_name = "DATE", value_parser = day)]
    created_before: Option<Date>,
    /// Last pushed to on this day or later
    #[arg(long, value_name = "DATE", value_parser = day)]
    pushed_since: Option<Date>,
    /// Last pushed to before this day
    #[arg(long, value_name = "DATE", value_parser = day)]
    pushed_before: Option<Date>,
    /// Stop after so many repositories [default: all]
    #[arg(long, value_name = "N")]
    limit: Option<std::num::NonZeroUsize>,
    /// The address of a GitHub Enterprise server, or of its API
    #[arg(
        long,
        value_name = "URL",
        env = "GITHUB_API_URL",
        hide_env_values = true,
        default_value = "github.com"
    )]
    api: String,
}

pub fn main(arguments: Arguments, global: &Global) -> Result<u8> {
    let note = |text: String| {
        if !global.quiet {
            warn!("{text}");
        }
    };
    let address = arguments.api.clone();
    let limit = arguments.limit.map_or(usize::MAX, usize::from);
    let filters = arguments.filters(global.config(Flags::default())?.settings.source.licenses())?;
    let token = std::env::var("GITHUB_TOKEN")
        .ok()
        .map(|token| token.trim().to_owned())
        .filter(|token| !token.is_empty());
    let github = GitHub::connect(&address, token, &note)?;

    let mut all = Vec::new();
    // Lines go out as they are found, so an interrupted search keeps them.
    let mut emit = |found: Found| {
        if global.json {
            all.push(found)
        } else {
            say!("{}  # {}, {} stars", found.spec, found.license, found.stars)
        }
    };
    let tally = Discovery {
        github: &github,
        filters: &filters,
        limit,
        note: &note,
        emit: &mut emit,
    }
    .run();
    if global.json && (tally.is_ok() || !all.is_empty()) {
        output::json(&all)?;
    }
    let tally = tally?;
    note(format!(
        "{} found; {} left out as unlicensed, empty or no project",
        tally.found, tally.left_out
    ));
    if tally.incomplete > 0 {
        warn!(
            "error: GitHub did not give all results, so the list has gaps; \
             narrow the search, or try again later"
        );
        return Ok(MACHINE_FAILED);
    }
    Ok(if tally.found == 0 { NO } else { YES })
}

impl Arguments {
    fn filters(self, allowed: Vec<String>) -> Result<Filters> {
        crate::config::licenses::validate(&self.license, "--license")?;
        let min_stars = self
            .min_stars
            .unwrap_or(if self.preset.is_some() { 50 } else { 0 });
        if self
            .min_stars
            .zip(self.max_stars)
            .is_some_and(|(fewest, most)| fewest > most)
        {
            fail!(
                Usage,
                "--min-stars is above --max-stars; change one of them"
            );
        }
        let spans = [
            ("created", self.created_since, self.created_before),
            ("pushed", self.pushed_since, self.pushed_before),
        ];
        if let Some((name, ..)) = spans
            .iter()
            .find(|(_, since, before)| before.is_some() && since >= before)
        {
            fail!(
                Usage,
                "--{name}-since is not earlier than --{name}-before; change one of them"
            );
        }
        Ok(Filters {
            preset: self.preset,
            words: self.words,
            language: self.language,
            topics: self.topic,
            licenses: self.license,
            allowed,
            min_stars: min_stars.min(self.max_stars.unwrap_or(u32::MAX)).into(),
            max_stars: self.max_stars.map(Into::into),
            max_megabytes: self.max_megabytes.into(),
            created_since: self.created_since,
            created_before: self.created_before,
            pushed_since: self.pushed_since,
            pushed_before: self.pushed_before,
        })
    }
}

fn word(text: &str) -> Result<String, &'static str> {
    let word = text.trim().replace(' ', "-");
    pattern!(r"^[\w.+#-]+$")
        .is_match(&word)
        .then_some(word)
        .ok_or("write a name of letters, digits and hyphens")
}

fn day(text: &str) -> Result<Date, &'static str> {
    let day = text
        .trim()
        .parse::<Date>()
        .ok()
        .filter(|day| (2007..3000).contains(&day.year()));
    day.ok_or("write a day from 2007 on, such as 2025-01-31")
}
