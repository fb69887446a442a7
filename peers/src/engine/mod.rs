//! The calls that an inference engine makes between its matrix products, each against its rivals.

mod attention;
mod convert;
mod epilogues;
mod exact;
mod fused;
mod norms;
mod side;

use std::time::Duration;

use anyhow::{Context, Result};

use self::side::Side;
use crate::peer::Libraries;
use crate::timing::{fastest, warmed};

/// One call of actkern's against one rival. Times are in nanoseconds per result.
pub struct Row {
    pub case: String,
    pub against: String,
    pub ours: f64,
    /// Or why there is no time.
    pub theirs: Result<f64, &'static str>,
}

impl Row {
    /// Keeps the quicker of each time.
    pub fn improve(&mut self, again: &Self) {
        self.ours = self.ours.min(again.ours);
        self.theirs = self.theirs.and_then(|best| Ok(best.min(again.theirs?)));
    }

    pub fn speed(&self) -> Option<f64> {
        Some(self.theirs.ok()? / self.ours)
    }
}

/// What a case needs once it has set up its buffers.
struct Race<'a> {
    case: &'a str,
    libraries: &'a Libraries,
    budget: Duration,
}

impl Race<'_> {
    /// A row for each rival, with all sides sampled in turn.
    fn run<'s>(
        &self,
        ours: Side<'s>,
        rivals: impl IntoIterator<Item = (impl Into<String>, Side<'s>)>,
    ) -> Result<Vec<Row>> {
        let ours = ours.ok().with_context(|| format!("actkern is wrong in `{}`", self.case))?;
        let (mut samplers, mut indices) = (vec![ours], Vec::new());
        for (against, side) in rivals {
            let index = samplers.len();
            indices.push((against.into(), side.map(|side| samplers.push(side)).map(|()| index)));
        }
        let times = fastest(samplers.len(), self.budget, |index| warmed(&mut samplers[index]));
        let rows = indices.into_iter().map(|(against, index)| Row {
            case: self.case.to_owned(),
            against,
            ours: times[0],
            theirs: index.map(|index| times[index]),
        });
        Ok(rows.collect())
    }
}

type Run = dyn Fn(&Race) -> Result<Vec<Row>>;

pub struct Job {
    pub name: String,
    run: Box<Run>,
}

impl Job {
    fn new(name: impl Into<String>, run: impl Fn(&Race) -> Result<Vec<Row>> + 'static) -> Self {
        Self { name: name.into(), run: Box::new(run) }
    }

    pub fn all() -> Vec<Self> {
        let groups = [norms::jobs, attention::jobs, epilogues::jobs, convert::jobs, fused::jobs];
        groups.into_iter().flat_map(|jobs| jobs()).collect()
    }

    pub fn is_named(&self, part: &str) -> bool {
        self.name.contains(part)
    }

    pub fn measure(&self, libraries: &Libraries, budget: Duration) -> Result<Vec<Row>> {
        (self.run)(&Race { case: &self.name, libraries, budget })
    }
}
