//! `$fill`, which stands for a `$setWindowFields` and a `$set`.

use stipple_document::{Code, Doc, Path, Result, Value, Writer, bail};

use crate::pipeline::options::{ABSENT, Setting, document, settings};
use crate::pipeline::stage::Stage;
use crate::{Projection, Scope, field_path};

const NAME: &str = "$fill";
const UNKNOWN: Code = Code(40415);

pub fn parse(given: Value, scope: &Scope, stages: &mut Vec<Stage>) -> Result<()> {
    let names = ["partitionBy", "partitionByFields", "sortBy", "output"];
    let options = settings(NAME, document(NAME, given, Code::FailedToParse.0)?, names, UNKNOWN)?;
    let [partition, fields, sort, output] = options.map(Setting::nullable);
    let is_key = |key: Value| (key.as_str().is_some() || key.as_doc().is_some()).then_some(());
    partition.read("a string or a document", Code::TypeMismatch, is_key)?;
    let (paths, sort) = (partition_paths(fields)?, sort.document(Code::TypeMismatch)?);
    let output = output.required(output.document(Code::TypeMismatch)?, ABSENT)?;
    if output.is_empty() {
        bail!(6050203, "{NAME} needs at least one output");
    }

    let (mut windows, mut values) = (Writer::new(), Writer::new());
    windows.open_doc("output");
    let mut has_method = false;
    for (name, given) in output.fields() {
        let options = document("each output of $fill", given, 6050200)?;
        let [method, value] = settings(NAME, options, ["method", "value"], UNKNOWN)?;
        let field = format!("${name}");
        match (method.nullable().text(Code::TypeMismatch)?, value.given) {
            (None, Some(value)) => {
                _ = values.open_doc(name).open_array("$ifNull").push(&field).push(value).close().close()
            }
            (Some(method), None) => {
                let function = match method {
                    "locf" => "$locf",
                    "linear" => "$linearFill",
                    _ => bail!(6050202, "a method of {NAME} must be \"locf\" or \"linear\", not {method:?}"),
                };
                windows.open_doc(name).put(function, &field).close();
                has_method = true;
            }
            _ => bail!(6050203, "output '{name}' of {NAME} needs either 'method' or 'value'"),
        }
    }
    windows.close();
    sort.inspect(|sort| _ = windows.put("sortBy", sort.as_value()));
    match (partition.given, paths) {
        (Some(_), Some(_)) => bail!(6050204, "{NAME} takes 'partitionBy' or 'partitionByFields', not both"),
        (Some(key), _) => _ = windows.put("partitionBy", key),
        (_, Some(paths)) => write_key(&paths, &mut windows),
        _ => {}
    }
    if has_method {
        super::window::parse(windows.finish().as_doc().as_value(), scope, stages)?;
    }
    let values = values.finish();
    if !values.as_doc().is_empty() {
        stages.push(Stage::Project(Projection::adding(values.as_doc(), scope)?));
    }
    Ok(())
}

fn write_key(paths: &[Path], windows: &mut Writer) {
    windows.open_doc("partitionBy");
    paths.iter().enumerate().for_each(|(at, path)| _ = windows.put(at.to_string(), format!("${path}")));
    windows.close();
}

pub(super) fn partition_paths(fields: Setting) -> Result<Option<Vec<Path>>> {
    let names = |list| Doc::values(list).map(Value::as_str).collect::<Option<Vec<_>>>();
    let names = fields.read("an array of strings", Code::TypeMismatch, |given| given.as_array().and_then(names))?;
    names.map(|names| names.into_iter().map(field_path::parse).collect()).transpose()
}
