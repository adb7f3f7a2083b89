//! What each kind of record looks like. A file's name tells only its kind.

use std::collections::BTreeSet;

use anyhow::Result;
use quick_xml::escape::partial_escape;

use super::staff::Post;
use super::{HANDBOOK, MEETINGS, Records, contact_log, day_of_meeting, pdf, screenshot};
use crate::base::digest::Digest;
use crate::kind::agent::domain::phrases::pick;

/// How many records of each kind that say nothing are added for each step of noise.
const CLUTTER_PER_NOISE: usize = 3;

impl Records<'_> {
    fn unused_path(&mut self, folder: &str, extension: &str) -> String {
        let mut all = std::iter::repeat_with(|| {
            format!(
                "records/{folder}/{:06x}.{extension}",
                self.rng.u32(..1 << 24)
            )
        });
        all.find(|path| !self.files.contains(path))
            .unwrap_or_default()
    }

    fn add_file(&mut self, folder: &str, extension: &str, bytes: impl AsRef<[u8]>) -> String {
        let path = self.unused_path(folder, extension);
        self.files.put(&path, bytes);
        path
    }

    /// Writes a mail thread, with the newest message above those that it answers. Returns its path.
    pub(super) fn write_mail(
        &mut self,
        author: &str,
        day: i64,
        text: &str,
        question: Option<&str>,
    ) -> String {
        let mut paragraphs = vec![text.to_owned(), self.filler()];
        paragraphs.dedup();
        self.rng.shuffle(&mut paragraphs);
        let staff = &self.business.staff;
        let mut messages = vec![(author.to_owned(), day, paragraphs.join("\n\n"))];
        if let Some(question) = question.filter(|_| self.rng.bool()) {
            messages.push((staff.clerk(&mut self.rng), day - 2, question.into()));
        }
        if self.rng.u8(..3) == 0 {
            messages.insert(
                0,
                (
                    staff.clerk(&mut self.rng),
                    day + 1,
                    pick("acknowledgements", &mut self.rng).into(),
                ),
            );
        }
        let subject = format!(
            "{}{}",
            if messages.len() > 1 { "Re: " } else { "" },
            pick("subjects", &mut self.rng)
        );
        let mut mail = String::new();
        for (depth, (name, day, text)) in messages.iter().enumerate() {
            let address = name.to_lowercase().replace(' ', ".");
            let mark = "> ".repeat(depth);
            mail += &match depth {
                0 => format!(
                    "From: {name} <{address}@company.example>\n\
                     To: Support <support@company.example>\nDate: {} 09:{:02}:00 +0000\n\
                     Subject: {subject}\nContent-Type: text/plain; charset=utf-8\n\n",
                    self.business.day(*day).strftime("%a, %-d %b %Y"),
                    self.rng.u8(..60)
                ),
                _ => format!("\n{}On {}, {name} wrote:\n", &mark[2..], self.day(*day)),
            };
            let signed = format!(
                "{}\n\n{}",
                textwrap::fill(text, wrapping(76)),
                name.split(' ').next().unwrap_or_default()
            );
            mail.extend(
                signed
                    .lines()
                    .map(|line| format!("{mark}{line}").trim_end().to_owned() + "\n"),
            );
        }
        self.add_file("mail", "eml", mail)
    }

    /// Returns the path of the meeting's notes, and the item.
    pub(super) fn add_to_minutes(&mut self, meeting: i64, item: String) -> (String, String) {
        self.meetings.entry(meeting).or_default().push(item.clone());
        (self.meeting_path(meeting), item)
    }

    fn meeting_path(&self, meeting: i64) -> String {
        let name = Digest::default()
            .with(&self.business.company)
            .with(self.day(day_of_meeting(meeting)))
            .hex();
        format!("records/meetings/{}.md", &name[..8])
    }

    /// Returns the request's number and its path.
    pub(super) fn write_change_request(
        &mut self,
        area: &str,
        day: i64,
        text: &str,
    ) -> (String, String) {
        let mut all = std::iter::repeat_with(|| format!("CR-{}", self.rng.u32(1000..10_000)));
        let path = |ticket: &str| format!("records/tickets/{ticket}.txt");
        let ticket = all
            .find(|number| !self.files.contains(&path(number)))
            .unwrap_or_default();
        let author = self.business.staff.clerk(&mut self.rng);
        let day = self.day(day);
        let head = format!(
            "Change request {ticket}\nArea:   {area}\nRaised: {day}, by {author}\n\
             State:  sent for a decision"
        );
        self.files.put(
            path(&ticket),
            format!("{head}\n\n{}\n", textwrap::fill(text, wrapping(90))),
        );
        (ticket.clone(), path(&ticket))
    }

    pub(super) fn write_call(
        &mut self,
        clerk: &str,
        day: i64,
        topic: &str,
        answer: &str,
    ) -> String {
        let company = &self.business.company;
        let day = self.day(day);
        let aside = self.filler();
        let text = format!(
            "Transcript of a support call, {day}\nTaken by {clerk}\n\n\
             AGENT: {company}, how can I help?\n\
             CALLER: {} I only have a general question, about {topic}.\nAGENT: {answer}\n\
             CALLER: I see. Anything else I should know?\nAGENT: {aside}\nCALLER: Thanks, bye.\n",
            pick("greetings", &mut self.rng)
        );
        self.add_file("calls", "txt", text.replace(":  ", ": "))
    }

    pub(super) fn write_page(&mut self, editor: &str, day: i64, area: &str, text: &str) -> String {
        let mut paragraphs = vec![text.to_owned(), self.filler(), self.filler()];
        self.rng.shuffle(&mut paragraphs);
        let body: String = paragraphs
            .iter()
            .map(|paragraph| format!("<p>{}</p>\n", partial_escape(paragraph)))
            .collect();
        let footer = format!(
            "<footer>Last edited by {editor} on {}</footer>\n",
            self.day(day)
        );
        let page = self.html(&format!("Good to know: {area}"), &(body + &footer));
        self.add_file("web", "html", page)
    }

    pub(super) fn write_chat(&mut self, author: &str, day: i64, text: &str) -> Result<()> {
        let other = self.business.staff.clerk(&mut self.rng);
        let messages = [(author.to_owned(), text.to_owned()), (other, self.filler())];
        let picture =
            screenshot::of_chat(&format!("# support-floor, {}", self.day(day)), &messages)?;
        self.add_file("screenshots", "png", picture);
        Ok(())
    }

    /// Writes records that say nothing about any rule.
    pub(super) fn write_clutter(&mut self, noise: usize) -> Result<()> {
        let staff = &self.business.staff;
        for turn in 0..CLUTTER_PER_NOISE * noise {
            let meeting = self.rng.i64(1..MEETINGS);
            let clerk = staff.clerk(&mut self.rng);
            let day = day_of_meeting(meeting);
            let area = self
                .rng
                .choice(staff.heads.keys())
                .cloned()
                .unwrap_or_default();
            let [mail, call, page, item, request] = [(); 5].map(|()| self.filler());
            self.write_mail(&staff.head(&area, day), day, &mail, None);
            self.write_call(&clerk, day, &area.to_lowercase(), &call);
            self.write_page(&clerk, day, &area, &page);
            self.add_to_minutes(meeting, item);
            if turn % CLUTTER_PER_NOISE == 0 {
                self.write_change_request(&area, day, &request);
                self.write_chat(&clerk, day, &mail)?;
            }
        }
        Ok(())
    }

    /// Writes the records that gather what many rules put into them.
    pub(super) fn finish(&mut self) {
        self.write_minutes();
        self.write_handbook();
        self.write_staff_list();
        self.files.put(
            "records/contact-log.csv",
            contact_log::of(self.business, &mut self.rng),
        );
    }

    fn write_minutes(&mut self) {
        let staff = &self.business.staff;
        for (meeting, mut items) in std::mem::take(&mut self.meetings) {
            items.extend([self.filler(), self.filler()]);
            self.rng.shuffle(&mut items);
            let day = day_of_meeting(meeting);
            let present: Vec<_> = staff
                .heads
                .keys()
                .map(|area| staff.head(area, day))
                .collect();
            let present = present.join(", ");
            let date = self.day(day);
            let writer = staff.clerk(&mut self.rng);
            let mut text = format!(
                "# Operations meeting, {date}\n\nPresent: {present}. Notes by {writer}.\n\n"
            );
            for (number, item) in (1..).zip(items) {
                text += &format!("{number}. {item}\n");
            }
            self.files.put(self.meeting_path(meeting), text);
        }
    }

    fn write_handbook(&mut self) {
        let mut chapters = std::mem::take(&mut self.handbook);
        let mut used_fillers = BTreeSet::new();
        for area in self.business.staff.heads.keys() {
            let paragraphs = chapters.entry(area.clone()).or_default();
            for _ in 0..3 {
                let filler = self.filler();
                if used_fillers.insert(filler.clone()) {
                    paragraphs.push(filler);
                }
            }
            self.rng.shuffle(paragraphs);
        }
        let title = format!("{}: customer service handbook", self.business.company);
        let subtitle = format!("Issued on {}", self.day(day_of_meeting(0)));
        self.files
            .put(HANDBOOK, pdf::of(&title, &subtitle, &chapters));
    }

    fn write_staff_list(&mut self) {
        let staff = &self.business.staff;
        let mut rows = String::new();
        for (area, Post { holder, former }) in &staff.heads {
            let note = match former {
                Some((name, day)) => format!("Took over from {name} on {}", self.day(*day)),
                None => String::new(),
            };
            rows += &format!(
                "<tr><td>{}</td><td>{holder}</td><td>{note}</td></tr>\n",
                partial_escape(area)
            );
        }
        let body = format!(
            "<table>\n<tr><th>Area</th><th>In charge</th><th>Note</th></tr>\n{rows}</table>\n\
         <p>Head of operations: {}</p>\n<p>Support agents: {}</p>\n",
            staff.client,
            staff.clerks.join(", ")
        );
        self.files.put(
            "records/web/who-is-who.html",
            self.html("Who is who", &body),
        );
    }

    fn html(&self, title: &str, body: &str) -> String {
        let title = partial_escape(title);
        let company = partial_escape(&self.business.company);
        format!(
            "<!doctype html>\n<meta charset=\"utf-8\">\n<title>{title} | {company}</title>\n\
             <h1>{title}</h1>\n{body}"
        )
    }
}

/// Breaks only at spaces, so that the lines can be joined again.
pub(super) fn wrapping(width: usize) -> textwrap::Options<'static> {
    textwrap::Options::new(width)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
}
