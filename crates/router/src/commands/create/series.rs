//! The options of a time series, checked and listed as MongoDB does. There are no buckets, so their spans change nothing.

use stipple_document::{Doc, DocBuf, Kind, Result, Series, Value, Writer, bail};
use stipple_query::expr::nearest_long;

use crate::fields::{Fields, Schema};
use crate::request::Request;

const EXPIRY: &str = "expireAfterSeconds";
const SPAN: &str = "bucketMaxSpanSeconds";
const ROUNDING: &str = "bucketRoundingSeconds";
const SPAN_SECONDS_MAX: i64 = 365 * 86_400;

static WHOLE: Schema =
    Schema { name: "timeseries", accepted: &["timeField", "metaField", "granularity", SPAN, ROUNDING], lacking: &[] };
static CHANGES: Schema =
    Schema { name: "collMod.timeseries", accepted: &["granularity", SPAN, ROUNDING], lacking: &[] };

#[derive(Clone, Copy)]
struct Buckets {
    granularity: Option<&'static str>,
    rounding_seconds: i64,
    span_seconds: i64,
}

/// The first is the default.
const GRANULARITIES: [Buckets; 3] = [
    Buckets { granularity: Some("seconds"), rounding_seconds: 60, span_seconds: 3600 },
    Buckets { granularity: Some("minutes"), rounding_seconds: 3600, span_seconds: 86_400 },
    Buckets { granularity: Some("hours"), rounding_seconds: 86_400, span_seconds: 30 * 86_400 },
];

impl Buckets {
    fn parse(fields: &Fields) -> Result<Option<Buckets>> {
        let seconds = |name| match fields.typed(name, "a number", nearest_long)? {
            Some(seconds) if !(1..=SPAN_SECONDS_MAX).contains(&seconds) => {
                bail!(BadValue, "'{name}' must be from 1 to {SPAN_SECONDS_MAX}, not {seconds}")
            }
            seconds => Result::<_>::Ok(seconds),
        };
        match (fields.text("granularity")?, seconds(SPAN)?, seconds(ROUNDING)?) {
            (None, None, None) => Ok(None),
            (None, Some(span_seconds), Some(rounding_seconds)) if span_seconds == rounding_seconds => {
                Ok(Some(Buckets { granularity: None, rounding_seconds, span_seconds }))
            }
            (None, ..) => bail!(InvalidOptions, "'{SPAN}' and '{ROUNDING}' must both be given, and be equal"),
            (Some(name), span, rounding) => match GRANULARITIES.into_iter().find(|it| it.granularity == Some(name)) {
                None => bail!(BadValue, "'granularity' is one of seconds, minutes, hours, not '{name:.100}'"),
                Some(own) if rounding.is_none() && span.is_none_or(|span| span == own.span_seconds) => Ok(Some(own)),
                Some(_) => bail!(InvalidOptions, "'granularity' decides '{SPAN}' and '{ROUNDING}'; give it or them"),
            },
        }
    }
}

/// Adds the options of the time series that a `create` gives, if it gives one.
pub fn write_new(request: &Request, options: &mut Writer) -> Result<()> {
    let Some(given) = request.fields.doc(Series::OPTION)? else {
        if request.fields.get(EXPIRY).is_some() {
            bail!(InvalidOptions, "only a time series takes '{EXPIRY}'; a TTL index expires other documents");
        }
        return Ok(());
    };
    refuse_others(request, &["idIndex", "viewOn", "pipeline"])?;
    if let Some(seconds) = expiry_seconds(request)? {
        options.put(EXPIRY, seconds);
    }
    options.put(Series::OPTION, definition(given)?);
    Ok(())
}

/// The option `timeseries` as it is listed.
pub fn definition(given: Doc) -> Result<DocBuf> {
    let fields = Fields::parse(&WHOLE, given)?;
    let (time, meta) = (fields.required("timeField", Fields::text)?, fields.text("metaField")?);
    for name in [time].into_iter().chain(meta) {
        if name.starts_with('$') {
            bail!(BadValue, "the timeField or metaField cannot start with $, as '{name:.100}' does");
        } else if name.contains(['.', '\0']) || ["", "_id"].contains(&name) {
            bail!(InvalidOptions, "the timeField or metaField must be a top-level field but _id, not '{name:.100}'");
        }
    }
    if meta == Some(time) {
        bail!(InvalidOptions, "'metaField' cannot be the same as 'timeField'");
    }
    Ok(describe(time, meta, Buckets::parse(&fields)?.unwrap_or(GRANULARITIES[0])))
}

fn describe(time: &str, meta: Option<&str>, buckets: Buckets) -> DocBuf {
    let mut option = Writer::new();
    meta.iter().fold(option.put("timeField", time), |option, &meta| option.put("metaField", meta));
    match buckets.granularity {
        Some(granularity) => option.put("granularity", granularity),
        None => option.put(ROUNDING, buckets.rounding_seconds as i32),
    };
    option.put(SPAN, buckets.span_seconds as i32);
    option.finish()
}

/// Adds what a `collMod` sets, for a collection that has the options `former`.
pub fn write_changes(request: &Request, former: &[u8], options: &mut Writer) -> Result<()> {
    let Some(former) = Series::option_in(former) else {
        return match [EXPIRY, Series::OPTION].into_iter().find(|name| request.fields.get(name).is_some()) {
            Some(name) => bail!(InvalidOptions, "only a time series takes '{name}'"),
            None => Ok(()),
        };
    };
    refuse_others(request, &[])?;
    match request.fields.get(EXPIRY) {
        Some(word) if word.as_str() == Some("off") => _ = options.put(EXPIRY, Value::NULL),
        Some(word) if word.kind == Kind::String => bail!(InvalidOptions, "'{EXPIRY}' is a number or 'off', not {word}"),
        _ => expiry_seconds(request)?.into_iter().for_each(|seconds| _ = options.put(EXPIRY, seconds)),
    }
    let former = Fields::parse(&WHOLE, former)?;
    let given = Fields::parse(&CHANGES, request.fields.doc_or_empty(Series::OPTION)?)?;
    if let Some((new, old)) = Buckets::parse(&given)?.zip(Buckets::parse(&former)?) {
        if new.span_seconds < old.span_seconds || new.rounding_seconds < old.rounding_seconds {
            bail!(InvalidOptions, "the granularity of a time series, its '{SPAN}' and its '{ROUNDING}' can only rise");
        }
        let (time, meta) = (former.required("timeField", Fields::text)?, former.text("metaField")?);
        options.put(Series::OPTION, describe(time, meta, new));
    }
    Ok(())
}

fn expiry_seconds(request: &Request) -> Result<Option<i64>> {
    // NaN would be taken for 0, which expires every reading of the past.
    let whole = |given: Value| given.to_f64().filter(|it| !it.is_nan()).and_then(|_| nearest_long(given));
    match request.fields.typed(EXPIRY, "a number", whole)? {
        Some(seconds) if !(0..=request.router.now_ms() / 1000).contains(&seconds) => {
            bail!(InvalidOptions, "'{EXPIRY}' must be from 0 to the seconds since 1970, not {seconds}")
        }
        seconds => Ok(seconds),
    }
}

/// `more` are those that only this command has.
fn refuse_others(request: &Request, more: &[&str]) -> Result<()> {
    let names = ["validator", "validationLevel", "validationAction", "changeStreamPreAndPostImages"];
    match names.iter().chain(more).find(|name| request.fields.get(name).is_some()) {
        Some(name) => bail!(InvalidOptions, "a time series takes no '{name}'"),
        None => Ok(()),
    }
}
