//! Explains why a post or a comment did or did not start an agent's run.

use std::cmp::Reverse;

use serde::Deserialize;
use serde_json::json;
use utoipa::IntoParams;
use wakeline_base::error::{At, Error, Result};
use wakeline_base::ids::{AgentId, CommentId, Id, PostId};
use wakeline_base::{json, text};

use super::members::{Member, Participation};
use super::posts::{
    Writing, {self},
};
use super::publish::{Content, Publication};
use super::rules::{Occasion, Reading, Rule, SELECTORS, Selector};
use super::{Author, mentions};
use crate::access::{Caller, Directory, Envelope, Viewer};
use crate::consumers::explain::{Explanation, History, Reach, Trial, Verdict, word};
use crate::engine::Snapshot;
use crate::events::Origin;
use crate::events::filters::Clause;
use crate::work::runs::{
    Listing, {self},
};

/// With neither, it is about the mob's latest post that the caller may read.
#[derive(Clone, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Subject {
    post_id: Option<PostId>,
    comment_id: Option<CommentId>,
}

impl Member {
    /// Explains what this member's rules made of a post or a comment. It fails if the member is not an agent.
    pub fn explain(&self, at: &Snapshot, caller: &Caller, subject: &Subject) -> Result<Explanation> {
        let agent =
            self.principal.agent().ok_or_else(|| Error::invalid("only an agent has rules to explain"))?;
        let Some((post, comment, writing)) = self.find(at, &at.viewer(caller)?, subject)? else {
            return Ok(Verdict::NothingReceived.because("Nothing has been posted in this mob."));
        };
        let event =
            History::new(at, caller, None)?.get(writing.event)?.ok_or_else(|| writing.event.not_found())?;
        let occasion = match (comment, writing.author) {
            (Some(_), _) => Occasion::Comment,
            (None, Author::Webhook(_)) => Occasion::Webhook,
            (None, Author::Principal(_)) => Occasion::Post,
        };
        // This reads the content as it was published, since an edit starts no run.
        let content: &Content = &json::decode(event.payload())?;
        let channel = at.directory.channels.get(&writing.channel).ok_or_else(|| post.not_found())?;
        let publication = Publication { occasion, channel, post, comment, author: writing.author, content };

        let trials = self.trials(&publication, &event, &at.directory);
        let listing = Listing { agent_id: Some(agent), event_id: Some(event.id), ..Listing::default() };
        let it = if comment.is_some() { "The comment" } else { "The post" };
        let explanation = match runs::latest(at, caller, listing)? {
            Some(run) => Explanation::of_run(it, &run),
            None => self.why_no_run(at, agent, it, &publication, trials.first()),
        };
        Ok(explanation.showing(trials))
    }

    fn find(
        &self,
        at: &Snapshot,
        viewer: &Viewer,
        subject: &Subject,
    ) -> Result<Option<(PostId, Option<CommentId>, Writing)>> {
        let (rows, of_post) = (&*at.rows, |post: posts::Post| (post.id, None, post.writing));
        let (found, field) = match (subject.post_id, subject.comment_id) {
            (None, None) => return Ok(posts::latest(at, viewer, self.mob)?.map(of_post)),
            (Some(_), Some(_)) => {
                return Err(Error::invalid("give it or `post_id`, not both").at("comment_id"));
            }
            (Some(id), None) => (posts::visible(rows, viewer, id).map(of_post), "post_id"),
            (None, Some(id)) => (
                posts::visible_comment(rows, viewer, id).map(|it| (it.post, Some(id), it.writing)),
                "comment_id",
            ),
        };
        match found.at(field)? {
            found if found.2.mob == self.mob => Ok(Some(found)),
            _ => Err(Error::invalid("it is in another mob").at(field)),
        }
    }

    /// Tries each rule that is not a schedule, and returns the nearest match first.
    fn trials(&self, publication: &Publication, event: &Envelope, directory: &Directory) -> Vec<Trial> {
        let (reading, handle) =
            (Reading::of(publication, directory), directory.handle_of(self.principal).unwrap_or_default());
        let rules = self.rules.iter().enumerate().filter(|(_, rule)| rule.schedule().is_none());
        let trial = |(index, rule): (usize, &Rule)| {
            let selectors = SELECTORS.into_iter().filter_map(|it| self.clause(rule, it, &reading));
            let clauses = selectors.chain(self.gates(publication, handle)).collect();
            Trial { branch: Some(index), ..Trial::of_clauses(event, clauses) }
        };
        let mut trials: Vec<_> = rules.map(trial).collect();
        trials.sort_by_key(|trial| Reverse(trial.nearness()));
        trials
    }

    /// Returns the checks that come before any rule.
    fn gates(&self, Publication { author, content, .. }: &Publication, handle: &str) -> Vec<Clause> {
        let mut gates = Vec::new();
        if *author == Author::Principal(self.principal) {
            let other = Clause::new("author", "written by someone else".into(), false);
            gates.push(other.finding("event.author_handle", handle));
        }
        if self.participation == Participation::MentionOnly {
            let is_mentioned = content.mentions.contains(&self.principal);
            let slip = |typed: &str| text::nearest(typed, [handle]).map(|_| typed.to_owned());
            let advice = match mentions::find(&content.text(), slip).next() {
                Some(typed) => format!("It says `@{typed}`; did you mean `@{handle}`?"),
                None => format!("Write `@{handle}`, or set the member's `participation` to `all`."),
            };
            let mention = Clause::new("participation", format!("mentions @{handle}"), is_mentioned);
            let mention = mention.finding("event.mentions", json!(content.mentions));
            gates.push(Clause { suggestion: (!is_mentioned).then_some(advice), ..mention });
        }
        gates
    }

    /// Checks one selector. It returns `None` if the rule does not set that selector.
    fn clause(&self, rule: &Rule, selector: Selector, reading: &Reading) -> Option<Clause> {
        let (Rule::On(selectors), publication) = (rule, reading.notice) else { return None };
        let (part, path, actual) = match selector {
            Selector::Event => ("event", "event", json!(publication.occasion)),
            Selector::Channels => ("channels", "meta.channel_id", json!(publication.channel.id)),
            Selector::Authors => ("authors", "event.author_id", json!(publication.author.to_string())),
            Selector::Mentioned => ("mentioned", "event.mentions", json!(publication.content.mentions)),
            Selector::Keywords => ("keywords", "text", json!(text::excerpt(&publication.content.text()))),
        };
        let wanted = Some(json!(rule.to_spec())[part].take()).filter(|wanted| !wanted.is_null())?;
        let holds = selectors.holds(selector, self.principal, reading);
        Some(Clause::new(part, text::excerpt(&format!("{part}: {wanted}")), holds).finding(path, actual))
    }

    fn why_no_run(
        &self,
        at: &Snapshot,
        agent: AgentId,
        it: &str,
        publication: &Publication,
        nearest: Option<&Trial>,
    ) -> Explanation {
        let (channel, kind) = (Origin::Channel(publication.channel.id), word(publication.occasion));
        if !Viewer::of_agent(&at.directory, agent).is_some_and(|viewer| viewer.may_see(&channel)) {
            let advice = "Set the member's `can_read_posts`, and make it one of the channel's `readers`.";
            return Verdict::NoAccess
                .because("The agent may not read that channel.")
                .suggesting(advice.to_owned());
        }
        let Some(nearest) = nearest.filter(|trial| trial.reach() != Reach::OtherName) else {
            let message = format!("{it} needs a rule for the event `{kind}`, and the member has none.");
            return Verdict::NameMismatch.because(message).suggesting(format!("Add a `{kind}` rule."));
        };
        let shortfall = nearest.failures().last().map(|clause| match clause.part {
            "participation" => "does not mention the agent, which is `mention_only`".into(),
            "author" => "is the agent's own".into(),
            _ => format!("fits no rule, and in the nearest {}", clause.shortfall()),
        });
        match (shortfall, Explanation::of_idle_agent(&at.directory, agent)) {
            (_, Some(idle)) => idle,
            (Some(shortfall), _) => {
                Verdict::FilteredOut.because(format!("{it} {shortfall}.")).suggesting(nearest.suggestion())
            }
            _ if nearest.received_at < self.id.created_at() => {
                Verdict::ArrivedBeforeWait.because(format!("{it} was written before the agent joined the mob."))
            }
            _ => Verdict::FilteredOut
                .because(format!(
                    "{it} started no run, though it fits a rule now: the agent's state or terms were different \
                     then, a parked run took it, or the loop guard had stopped its chain."
                ))
                .remarking("Write it again to start one.".into()),
        }
    }
}
