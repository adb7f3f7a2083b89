//! What each kind of record looks like. A file's name tells only its kind.

use std::collections::BTreeSet;

use anyhow::Result;

use super::staff::Post;
use super::{HANDBOOK, Papers, SLOTS, log, offset, pdf, screenshot};
use crate::base::digest::Digest;
use crate::kind::agent::domain::phrases::pick;

/// For each step of noise, so many records of each kind that say nothing.
const CLUTTER: usize = 3;

impl Papers<'_> {
    fn name(&mut self, folder: &str, extension: &str) -> String {
        let mut all =
            std::iter::repeat_with(|| format!("records/{folder}/{:06x}.{extension}", self.rng.u32(..1 << 24)));
        all.find(|path| !self.files.contains(path)).unwrap_or_default()
    }

    fn file(&mut self, folder: &str, extension: &str, bytes: impl AsRef<[u8]>) -> String {
        let path = self.name(folder, extension);
        self.files.put(&path, bytes);
        path
    }

    /// The newest message first, over those that it answers.
    pub(super) fn thread(&mut self, author: &str, day: i64, text: &str, question: Option<&str>) -> String {
        let mut paragraphs = vec![text.to_owned(), self.filler()];
        paragraphs.dedup();
        self.rng.shuffle(&mut paragraphs);
        let staff = &self.business.staff;
        let mut messages = vec![(author.to_owned(), day, paragraphs.join("\n\n"))];
        if let Some(question) = question.filter(|_| self.rng.bool()) {
            messages.push((staff.clerk(&mut self.rng), day - 2, question.into()));
        }
        if self.rng.u8(..3) == 0 {
            messages.insert(0, (staff.clerk(&mut self.rng), day + 1, pick("acknowledgements", &mut self.rng).into()));
        }
        let subject = format!("{}{}", if messages.len() > 1 { "Re: " } else { "" }, pick("subjects", &mut self.rng));
        let mut mail = String::new();
        for (depth, (name, day, text)) in messages.iter().enumerate() {
            let address = name.to_lowercase().replace(' ', ".");
            let mark = "> ".repeat(depth);
            mail += &match depth {
                0 => format!(
                    "From: {name} <{address}@company.example>\nTo: Support <support@company.example>\nDate: {} \
                     09:{:02}:00 +0000\nSubject: {subject}\nContent-Type: text/plain; charset=utf-8\n\n",
                    self.business.day(*day).strftime("%a, %-d %b %Y"),
                    self.rng.u8(..60)
                ),
                _ => format!("\n{}On {}, {name} wrote:\n", &mark[2..], self.day(*day)),
            };
            let signed =
                format!("{}\n\n{}", textwrap::fill(text, wrapping(76)), name.split(' ').next().unwrap_or_default());
            mail.extend(signed.lines().map(|line| format!("{mark}{line}").trim_end().to_owned() + "\n"));
        }
        self.file("mail", "eml", mail)
    }

    pub(super) fn minute(&mut self, slot: i64, item: String) -> (String, String) {
        self.meetings.entry(slot).or_default().push(item.clone());
        (self.meeting_path(slot), item)
    }

    fn meeting_path(&self, slot: i64) -> String {
        let name = Digest::default().with(&self.business.company).with(self.day(offset(slot))).hex();
        format!("records/meetings/{}.md", &name[..8])
    }

    pub(super) fn change_request(&mut self, area: &str, day: i64, text: &str) -> (String, String) {
        let mut all = std::iter::repeat_with(|| format!("CR-{}", self.rng.u32(1000..10_000)));
        let path = |ticket: &str| format!("records/tickets/{ticket}.txt");
        let ticket = all.find(|number| !self.files.contains(&path(number))).unwrap_or_default();
        let author = self.business.staff.clerk(&mut self.rng);
        let day = self.day(day);
        let head =
            format!("Change request {ticket}\nArea:   {area}\nRaised: {day}, by {author}\nState:  sent for a decision");
        self.files.put(path(&ticket), format!("{head}\n\n{}\n", textwrap::fill(text, wrapping(90))));
        (ticket.clone(), path(&ticket))
    }

    pub(super) fn call(&mut self, clerk: &str, day: i64, topic: &str, answer: &str) -> String {
        let company = &self.business.company;
        let day = self.day(day);
        let aside = self.filler();
        let text = format!(
            "Transcript of a support call, {day}\nTaken by {clerk}\n\n\
             AGENT: {company}, how can I help?\nCALLER: {} I only have a general question, about {topic}.\n\
             AGENT: {answer}\nCALLER: I see. Anything else I should know?\nAGENT: {aside}\nCALLER: Thanks, bye.\n",
            pick("greetings", &mut self.rng)
        );
        self.file("calls", "txt", text.replace(":  ", ": "))
    }

    pub(super) fn page(&mut self, editor: &str, day: i64, area: &str, text: &str) -> String {
        let mut paragraphs = vec![text.to_owned(), self.filler(), self.filler()];
        self.rng.shuffle(&mut paragraphs);
        let body: String = paragraphs.iter().map(|paragraph| format!("<p>{}</p>\n", escaped(paragraph))).collect();
        let footer = format!("<footer>Last edited by {editor} on {}</footer>\n", self.day(day));
        let page = self.html(&format!("Good to know: {area}"), &(body + &footer));
        self.file("web", "html", page)
    }

    pub(super) fn chat(&mut self, author: &str, day: i64, text: &str) -> Result<()> {
        let other = self.business.staff.clerk(&mut self.rng);
        let messages = [(author.to_owned(), text.to_owned()), (other, self.filler())];
        let picture = screenshot::of_chat(&format!("# support-floor, {}", self.day(day)), &messages)?;
        self.file("screenshots", "png", picture);
        Ok(())
    }

    pub(super) fn clutter(&mut self, noise: usize) -> Result<()> {
        let staff = &self.business.staff;
        for turn in 0..CLUTTER * noise {
            let slot = self.rng.i64(1..SLOTS);
            let clerk = staff.clerk(&mut self.rng);
            let day = offset(slot);
            let area = self.rng.choice(staff.heads.keys()).cloned().unwrap_or_default();
            let [mail, call, page, item, request] = [(); 5].map(|()| self.filler());
            self.thread(&staff.head(&area, day), day, &mail, None);
            self.call(&clerk, day, &area.to_lowercase(), &call);
            self.page(&clerk, day, &area, &page);
            self.minute(slot, item);
            if turn % CLUTTER == 0 {
                self.change_request(&area, day, &request);
                self.chat(&clerk, day, &mail)?;
            }
        }
        Ok(())
    }

    /// Writes the records that gather what many rules put into them.
    pub(super) fn finish(&mut self) {
        let staff = &self.business.staff;
        for (slot, mut items) in std::mem::take(&mut self.meetings) {
            items.extend([self.filler(), self.filler()]);
            self.rng.shuffle(&mut items);
            let present: Vec<_> = staff.heads.keys().map(|area| staff.head(area, offset(slot))).collect();
            let day = self.day(offset(slot));
            let writer = staff.clerk(&mut self.rng);
            let mut text =
                format!("# Operations meeting, {day}\n\nPresent: {}. Notes by {writer}.\n\n", present.join(", "));
            text.extend(items.iter().enumerate().map(|(number, item)| format!("{}. {item}\n", number + 1)));
            self.files.put(self.meeting_path(slot), text);
        }

        let mut chapters = std::mem::take(&mut self.handbook);
        let mut said = BTreeSet::new();
        for area in staff.heads.keys() {
            let paragraphs = chapters.entry(area.clone()).or_default();
            paragraphs
                .extend([(); 3].map(|()| self.filler()).into_iter().filter(|sentence| said.insert(sentence.clone())));
            self.rng.shuffle(paragraphs);
        }
        let title = format!("{}: customer service handbook", self.business.company);
        self.files.put(HANDBOOK, pdf::of(&title, &format!("Issued on {}", self.day(offset(0))), &chapters));

        let row = |(area, post): (&String, &Post)| {
            let note = post.former.as_ref().map(|(name, day)| format!("Took over from {name} on {}", self.day(*day)));
            format!(
                "<tr><td>{}</td><td>{}</td><td>{}</td></tr>\n",
                escaped(area),
                post.holder,
                note.unwrap_or_default()
            )
        };
        let body = format!(
            "<table>\n<tr><th>Area</th><th>In charge</th><th>Note</th></tr>\n{}</table>\n\
             <p>Head of operations: {}</p>\n<p>Support agents: {}</p>\n",
            staff.heads.iter().map(row).collect::<String>(),
            staff.client,
            staff.clerks.join(", ")
        );
        self.files.put("records/web/who-is-who.html", self.html("Who is who", &body));
        self.files.put("records/contact-log.csv", log::of(self.business, &mut self.rng));
    }

    fn html(&self, title: &str, body: &str) -> String {
        let title = escaped(title);
        let company = escaped(&self.business.company);
        format!(
            "<!doctype html>\n<meta charset=\"utf-8\">\n<title>{title} | {company}</title>\n<h1>{title}</h1>\n{body}"
        )
    }
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Breaks only at spaces, so that the lines can be joined again.
pub(super) fn wrapping(width: usize) -> textwrap::Options<'static> {
    textwrap::Options::new(width).break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation)
}
