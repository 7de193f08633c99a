//! The source of one function, and what its syntax tree tells before it runs.
//!
//! Only the interpreter judges whether a script is valid. One that is too large or does not parse
//! here simply has no tree, and is run with whole documents.

use oxc_allocator::Allocator;
use oxc_ast::ast::{self, Expression};
use oxc_ast_visit::{Visit, walk};
use oxc_parser::{ParseOptions, Parser};
use oxc_span::SourceType;

use crate::lower::syntax::Function;

const ANALYSED_BYTES_MAX: usize = 16 << 10;
/// The parser recurses without a guard, but each level of nesting takes at least one token.
const ANALYSED_TOKENS_MAX: usize = 400;

/// A JavaScript expression that should evaluate to a function.
#[derive(Debug)]
pub(crate) struct Script(String);

/// The fields that a function reads, when it uses `this` in no other way than `this.name`.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Reads {
    pub names: Vec<String>,
    /// An arrow function can keep `this` beyond the call, so each call needs its own object.
    pub may_outlive_call: bool,
}

impl Script {
    /// Takes a function, the body of one, or the expression that it should return.
    pub fn returning(text: &str) -> Self {
        if is_function(text) || text.contains("return") {
            Self::new(text)
        } else {
            Self(format!("(function () {{return ({}\n)}})", without_semicolon(text)))
        }
    }

    /// Takes a function or the body of one.
    pub fn new(text: &str) -> Self {
        // The line break ends a trailing comment.
        if is_function(text) {
            Self(format!("({}\n)", without_semicolon(text)))
        } else {
            Self(format!("(function () {{{text}\n}})"))
        }
    }

    pub fn source(&self) -> &str {
        &self.0
    }

    /// The function in the subset of JavaScript that lowering knows.
    pub fn simplified(&self) -> Option<Function> {
        self.analyse(Function::from_tree)
    }

    /// `None` means that the function may read anything.
    pub fn reads(&self) -> Option<Reads> {
        self.analyse(|function| {
            let mut finder = ReadFinder(Some(Reads::default()));
            finder.visit_expression(function);
            finder.0
        })
    }

    fn analyse<T>(&self, read: impl FnOnce(&Expression) -> Option<T>) -> Option<T> {
        if self.0.len() > ANALYSED_BYTES_MAX || nesting_bound(&self.0) > ANALYSED_TOKENS_MAX {
            return None;
        }
        let allocator = Allocator::default();
        let options = ParseOptions { preserve_parens: false, ..ParseOptions::default() };
        let parsed = Parser::new(&allocator, &self.0, SourceType::script()).with_options(options).parse();
        match &parsed.program.body[..] {
            [ast::Statement::ExpressionStatement(only)]
                if parsed.diagnostics.is_empty() && only.expression.is_function() =>
            {
                read(&only.expression)
            }
            _ => None,
        }
    }
}

fn without_semicolon(text: &str) -> &str {
    text.trim_end_matches(|letter: char| letter == ';' || letter.is_whitespace())
}

fn is_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_' || letter == '$'
}

fn is_function(text: &str) -> bool {
    let mut text = text.trim_start();
    while let Some((_, after)) =
        [("//", "\n"), ("/*", "*/")].iter().find_map(|(open, close)| text.strip_prefix(open)?.split_once(close))
    {
        text = after.trim_start();
    }
    let (word, rest) = text.split_at(text.find(|letter| !is_word(letter)).unwrap_or(text.len()));
    word == "function" || text.starts_with('(') || rest.trim_start().starts_with("=>")
}

/// Counts the tokens that could open a level of the tree. It knows nothing of strings or comments,
/// so they cannot mislead it into counting too few.
fn nesting_bound(source: &str) -> usize {
    let words = source.split(|letter| !is_word(letter)).filter(|word| !word.is_empty());
    let signs = source.chars().filter(|sign| sign.is_ascii_punctuation() && !")]},;".contains(*sign));
    words.count() + signs.count()
}

struct ReadFinder(Option<Reads>);

fn field_of_this<'a>(member: &ast::StaticMemberExpression<'a>) -> Option<&'a str> {
    matches!(member.object, Expression::ThisExpression(_)).then(|| member.property.name.as_str())
}

impl ReadFinder {
    /// Calling a member of `this` hands all of `this` to the callee.
    fn check_callee(&mut self, callee: &Expression) {
        if callee.get_member_expr().is_some_and(|member| matches!(member.object(), Expression::ThisExpression(_))) {
            self.0 = None;
        }
    }
}

impl<'a> Visit<'a> for ReadFinder {
    fn visit_static_member_expression(&mut self, member: &ast::StaticMemberExpression<'a>) {
        match (field_of_this(member), &mut self.0) {
            (Some("__proto__"), _) => self.0 = None,
            (Some(name), Some(reads)) if !reads.names.iter().any(|known| known == name) => {
                reads.names.push(name.to_owned())
            }
            (Some(_), _) => {}
            (None, _) => walk::walk_static_member_expression(self, member),
        }
    }

    fn visit_this_expression(&mut self, _: &ast::ThisExpression) {
        self.0 = None;
    }

    fn visit_identifier_reference(&mut self, identifier: &ast::IdentifierReference<'a>) {
        if identifier.name == "eval" {
            self.0 = None;
        }
    }

    fn visit_call_expression(&mut self, call: &ast::CallExpression<'a>) {
        self.check_callee(&call.callee);
        walk::walk_call_expression(self, call);
    }

    fn visit_tagged_template_expression(&mut self, template: &ast::TaggedTemplateExpression<'a>) {
        self.check_callee(&template.tag);
        walk::walk_tagged_template_expression(self, template);
    }

    fn visit_arrow_function_expression(&mut self, arrow: &ast::ArrowFunctionExpression<'a>) {
        if let Some(reads) = &mut self.0 {
            reads.may_outlive_call = true;
        }
        walk::walk_arrow_function_expression(self, arrow);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_fields_that_a_function_reads() {
        let names = |body| Script::new(body).reads().map(|reads| reads.names.join(" "));
        assert_eq!(names("emit(this.a.b, this.c + this.a) // this").as_deref(), Some("a c"));
        for body in
            ["emit(1, this)", "this['a']", "this.hasOwnProperty('a')", "(this.f)()", "eval('this')", "with (this) a"]
        {
            assert_eq!(names(body), None, "{body}");
        }
    }

    #[test]
    fn the_deepest_analysed_source_fits_a_small_stack() {
        let check = || {
            for opener in ["(", "[", "{", "!", "a=", "a=>", "new ", "if(1)", "`${", "({a:", "(a=", "f("] {
                for depth in [50, 95, 130, 190, 390, 100_000] {
                    assert_eq!(Script::new(&format!("0;{}", opener.repeat(depth))).reads(), None);
                }
            }
        };
        std::thread::Builder::new().stack_size(1 << 20).spawn(check).unwrap().join().unwrap();
    }
}
