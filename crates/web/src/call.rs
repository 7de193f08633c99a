//! A request as its handler sees it: the names in its path, its options as BSON, and the commands that it may run.
//!
//! A handler takes the query parameters that it knows, and then its body or options, which refuses any that are left.

use axum::extract::{FromRequestParts, Query, RawPathParams};
use hyper::Method;
use hyper::http::request::Parts;
use stipple_document::{Code, Doc, DocBuf, Error, Result, ValueBuf, Writer, bail};
use stipple_router::Router;

use crate::body::Received;
use crate::connection::Flushes;
use crate::cursor::Cursor;
use crate::json;
use crate::reply::{self, Response};
use crate::visitor::Visitor;

pub struct Call {
    pub visitor: Visitor,
    pub head: Parts,
    path: RawPathParams,
    query: Vec<(String, String)>,
    body: Received,
}

impl Call {
    pub async fn new(visitor: Visitor, mut head: Parts, body: Received) -> Result<Call> {
        let invalid = |reason| Error::new(Code::FailedToParse, reason);
        let path = RawPathParams::from_request_parts(&mut head, &()).await.map_err(|why| invalid(why.body_text()))?;
        let Query(query) = Query::try_from_uri(&head.uri).map_err(|why| invalid(why.body_text()))?;
        Ok(Call { visitor, head, path, query, body })
    }

    pub fn router(&self) -> &Router {
        &self.visitor.site.router
    }

    pub fn flushes(&self) -> Flushes {
        self.head.extensions.get::<Flushes>().expect("the connection has added them").clone()
    }

    /// What stands in the path for `{name}`.
    pub fn segment(&self, name: &str) -> Option<&str> {
        self.path.iter().find(|(found, _)| *found == name).map(|(_, segment)| segment)
    }

    /// `admin` on a route that names none.
    pub fn database(&self) -> &str {
        self.segment("db").unwrap_or("admin")
    }

    pub fn collection(&self) -> &str {
        self.segment("name").expect("the route names a collection")
    }

    /// Takes a parameter out of the query string.
    pub fn parameter(&mut self, name: &str) -> Option<String> {
        let position = self.query.iter().position(|(found, _)| found == name)?;
        Some(self.query.remove(position).1)
    }

    /// Any JSON value.
    pub async fn body(&mut self) -> Result<ValueBuf> {
        self.body_if_any().await?.ok_or_else(|| Error::new(Code::FailedToParse, "this route needs a body"))
    }

    async fn body_if_any(&mut self) -> Result<Option<ValueBuf>> {
        if let Some((name, _)) = self.query.first() {
            bail!(IDLUnknownField, "the query parameter '{name:.100}' is unknown here, or repeated");
        }
        match std::mem::take(&mut self.body.bytes) {
            text if text.is_empty() => Ok(None),
            text => self.visitor.site.sized_work(text.len(), move || json::read("the body", &text)).await.map(Some),
        }
    }

    /// The fields of the body, or for `GET` those of the query string. Any that is not `accepted` is refused.
    pub async fn options(&mut self, accepted: &[&str]) -> Result<DocBuf> {
        let options = match self.head.method {
            Method::GET | Method::HEAD => self.query_options()?,
            _ => self.body_if_any().await?.as_ref().map_or(Ok(Doc::EMPTY), object)?.to_buf(),
        };
        for (position, (name, _)) in options.as_doc().fields().enumerate() {
            if !accepted.contains(&name) {
                let known = if accepted.is_empty() { "none".to_owned() } else { accepted.join(", ") };
                bail!(IDLUnknownField, "unknown option '{name:.100}'; this route takes {known}");
            }
            if options.as_doc().fields().take(position).any(|(earlier, _)| earlier == name) {
                bail!(FailedToParse, "the option '{name}' is given twice");
            }
        }
        Ok(options)
    }

    fn query_options(&self) -> Result<DocBuf> {
        if !self.body.bytes.is_empty() {
            bail!(BadValue, "GET takes its options in the query string, and no body");
        }
        let mut options = Writer::new();
        for (name, text) in &self.query {
            options.put(name.replace('\0', "\\0"), json::read_loosely(&format!("'{name:.100}'"), text)?);
        }
        Ok(options.finish())
    }

    /// Starts a command on the route's collection.
    pub fn command(&self, name: &str) -> Writer {
        let mut command = Writer::new();
        command.put(name, self.collection());
        command
    }

    /// Runs a command in the route's database.
    pub async fn run(&self, command: Writer) -> Result<DocBuf> {
        self.visitor.run(self.database(), command).await
    }

    /// Runs a command that answers with a cursor.
    pub async fn cursor(&self, command: Writer) -> Result<Cursor> {
        Cursor::new(self.visitor.clone(), self.run(command).await?)
    }

    /// Answers with a document of any size.
    pub async fn answer(&self, document: DocBuf) -> Result<Response> {
        self.visitor.site.sized_work(document.as_bytes().len(), move || reply::json(document.as_doc())).await
    }
}

pub fn object(body: &ValueBuf) -> Result<Doc<'_>> {
    body.as_value().as_doc().ok_or_else(|| Error::new(Code::TypeMismatch, "the body must be a JSON object"))
}

/// Copies those of the named options that are given.
pub fn pass_on(options: Doc, names: &[&str], command: &mut Writer) {
    options.fields().filter(|(name, _)| names.contains(name)).for_each(|(name, value)| _ = command.put(name, value));
}

pub fn missing(option: &str) -> Error {
    Error::new(Code::IDLFailedToParse, format!("the option '{option}' is required"))
}
