//! The pipeline of an update, whose stages each make one document of another.

use stipple_document::{Doc, DocBuf, Result, bail};

use super::aggregate::{named, stage_list};
use super::reshape;
use super::stage::{Row, Stage};
use crate::Scope;

const ALLOWED: [&str; 6] = ["$set", "$addFields", "$project", "$unset", "$replaceRoot", "$replaceWith"];

#[derive(Debug)]
pub struct Rewrite(Vec<Stage>);

impl Rewrite {
    /// Finds the faults that fail a whole command, and not just the statement with this pipeline.
    pub fn check_outline(pipeline: Doc) -> Result<()> {
        stage_list(pipeline.as_array_value())?.into_iter().try_for_each(|stage| Row::named(named(stage).0).map(drop))
    }

    pub(crate) fn parse(pipeline: Doc, scope: &Scope) -> Result<Rewrite> {
        let mut stages = Vec::new();
        for (name, given) in stage_list(pipeline.as_array_value())?.into_iter().map(named) {
            Stage::parse(name, given, scope, &mut stages)?;
            if !ALLOWED.contains(&name) {
                bail!(InvalidOptions, "{name} cannot be used in an update, which allows {}", ALLOWED.join(", "));
            }
        }
        Ok(Rewrite(stages))
    }

    pub(crate) fn apply(&self, doc: Doc) -> Result<DocBuf> {
        self.0.iter().try_fold(doc.to_buf(), |doc, stage| {
            let rewritten = match stage {
                Stage::Project(projection) => projection.apply(doc.as_doc())?,
                Stage::Replace(root) => reshape::replace(root, doc.as_doc())?,
                _ => unreachable!("the other stages were refused"),
            };
            Doc::storable(rewritten.as_bytes())?;
            Ok(rewritten)
        })
    }
}
