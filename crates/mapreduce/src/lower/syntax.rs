//! The subset of JavaScript that lowering knows, as a small tree with one spelling for each idea.
//!
//! `a += b` and `a++` become `a = a + b`, an arrow's value becomes a `return`, and anything outside
//! the subset gives `None`. Every name in a function is bound at most once and hides no built-in,
//! so those who walk the tree need no rules of scope or hoisting.

use oxc_ast::ast::{self, BinaryOperator, Expression, LogicalOperator, UnaryOperator};

/// The globals whose meaning lowering relies on.
pub(super) const BUILT_INS: [&str; 6] = ["Array", "Math", "emit", "Infinity", "NaN", "arguments"];

#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub(super) parameters: Vec<String>,
    pub(super) body: Vec<Statement>,
    pub(super) is_arrow: bool,
    /// Every name bound in the outermost function, at any depth. Inner functions leave it empty.
    pub(super) bindings: Vec<String>,
}

#[derive(Clone, Debug)]
pub(super) enum Statement {
    Declare {
        name: String,
        value: Expr,
        constant: bool,
    },
    Assign(Expr, Expr),
    Evaluate(Expr),
    If(Expr, Vec<Statement>),
    /// `for (let index = start; index < end; index++)`
    Count {
        index: String,
        start: f64,
        end: Expr,
        body: Vec<Statement>,
    },
    ForOf(String, Expr, Vec<Statement>),
    ForIn(String, Expr, Vec<Statement>),
    Return(Option<Expr>),
}

#[derive(Clone, Debug)]
pub(super) enum Expr {
    Number(f64),
    Text(String),
    Null,
    This,
    Name(String),
    Member(Box<Expr>, String),
    Index(Box<Expr>, Box<Expr>),
    Call(Box<Expr>, Vec<Expr>),
    Spread(Box<Expr>),
    Negate(Box<Expr>),
    Not(Box<Expr>),
    Binary(BinaryOperator, Box<Expr>, Box<Expr>),
    And(Box<Expr>, Box<Expr>),
    Or(Box<Expr>, Box<Expr>),
    Choose(Box<Expr>, Box<Expr>, Box<Expr>),
    Object(Vec<(String, Expr)>),
    Function(Function),
}

impl Expr {
    /// Whether this is the dotted name `path`, such as `Math.max`.
    pub(super) fn is(&self, path: &str) -> bool {
        match (self, path.rsplit_once('.')) {
            (Expr::Name(name), None) => name == path,
            (Expr::Member(object, name), Some((rest, last))) => name == last && object.is(rest),
            _ => false,
        }
    }
}

impl Function {
    pub(crate) fn from_tree(tree: &Expression) -> Option<Self> {
        let mut simplifier = Simplifier::default();
        let function = simplifier.function(tree)?;
        Some(Function { bindings: simplifier.bindings, ..function })
    }
}

#[derive(Default)]
struct Simplifier {
    bindings: Vec<String>,
}

impl Simplifier {
    fn bind(&mut self, name: &str) -> Option<String> {
        if BUILT_INS.contains(&name) || name == "let" || self.bindings.iter().any(|bound| bound == name) {
            return None;
        }
        self.bindings.push(name.to_owned());
        Some(name.to_owned())
    }

    fn pattern(&mut self, pattern: &ast::BindingPattern) -> Option<String> {
        match pattern {
            ast::BindingPattern::BindingIdentifier(identifier) => self.bind(&identifier.name),
            _ => None,
        }
    }

    fn function(&mut self, tree: &Expression) -> Option<Function> {
        let (parameters, body, is_arrow) = match tree {
            Expression::FunctionExpression(function) if !function.r#async && !function.generator => {
                if let Some(identifier) = &function.id {
                    self.bind(&identifier.name)?;
                }
                (&function.params, self.body(function.body.as_ref()?)?, false)
            }
            Expression::ArrowFunctionExpression(arrow) if !arrow.r#async => {
                let body = match &arrow.body {
                    ast::ArrowFunctionBody::FunctionBody(body) => self.body(body)?,
                    value => match value.as_expression()? {
                        assignment @ Expression::AssignmentExpression(_) => {
                            let Statement::Assign(target, value) = self.effect(assignment)? else { return None };
                            vec![Statement::Assign(target.clone(), value), Statement::Return(Some(target))]
                        }
                        value => vec![Statement::Return(Some(self.expression(value)?))],
                    },
                };
                (&arrow.params, body, true)
            }
            _ => return None,
        };
        if parameters.rest.is_some() || parameters.items.iter().any(|parameter| parameter.initializer.is_some()) {
            return None;
        }
        let parameters =
            parameters.items.iter().map(|parameter| self.pattern(&parameter.pattern)).collect::<Option<_>>()?;
        Some(Function { parameters, body, is_arrow, bindings: Vec::new() })
    }

    fn body(&mut self, body: &ast::FunctionBody) -> Option<Vec<Statement>> {
        body.directives.is_empty().then(|| self.statements(&body.statements))?
    }

    fn block(&mut self, statement: &ast::Statement) -> Option<Vec<Statement>> {
        match statement {
            ast::Statement::BlockStatement(block) => self.statements(&block.body),
            single => self.statements(std::slice::from_ref(single)),
        }
    }

    fn statements(&mut self, statements: &[ast::Statement]) -> Option<Vec<Statement>> {
        let mut simple = Vec::new();
        for statement in statements {
            match statement {
                ast::Statement::EmptyStatement(_) => {}
                ast::Statement::VariableDeclaration(declaration) => simple.extend(self.declarations(declaration)?),
                other => simple.push(self.statement(other)?),
            }
        }
        Some(simple)
    }

    fn declarations(&mut self, declaration: &ast::VariableDeclaration) -> Option<Vec<Statement>> {
        if declaration.kind.is_using() {
            return None;
        }
        let constant = declaration.kind.is_const();
        let declare = |declarator: &ast::VariableDeclarator| {
            Some(Statement::Declare {
                name: self.pattern(&declarator.id)?,
                value: self.expression(declarator.init.as_ref()?)?,
                constant,
            })
        };
        declaration.declarations.iter().map(declare).collect()
    }

    fn statement(&mut self, statement: &ast::Statement) -> Option<Statement> {
        Some(match statement {
            ast::Statement::ExpressionStatement(statement) => self.effect(&statement.expression)?,
            ast::Statement::ReturnStatement(statement) => Statement::Return(match &statement.argument {
                Some(value) => Some(self.expression(value)?),
                None => None,
            }),
            ast::Statement::IfStatement(branch) if branch.alternate.is_none() => {
                Statement::If(self.expression(&branch.test)?, self.block(&branch.consequent)?)
            }
            ast::Statement::ForStatement(counting) => self.counting_loop(counting)?,
            ast::Statement::ForOfStatement(each) if !each.r#await => Statement::ForOf(
                self.loop_variable(&each.left)?,
                self.expression(&each.right)?,
                self.block(&each.body)?,
            ),
            ast::Statement::ForInStatement(each) => Statement::ForIn(
                self.loop_variable(&each.left)?,
                self.expression(&each.right)?,
                self.block(&each.body)?,
            ),
            _ => return None,
        })
    }

    fn loop_variable(&mut self, left: &ast::ForStatementLeft) -> Option<String> {
        let ast::ForStatementLeft::VariableDeclaration(declaration) = left else { return None };
        match &declaration.declarations[..] {
            [only] if only.init.is_none() && !declaration.kind.is_using() => self.pattern(&only.id),
            _ => None,
        }
    }

    fn counting_loop(&mut self, counting: &ast::ForStatement) -> Option<Statement> {
        let ast::ForStatementInit::VariableDeclaration(declaration) = counting.init.as_ref()? else { return None };
        let [Statement::Declare { name, value: Expr::Number(start), constant: false }] =
            &self.declarations(declaration)?[..]
        else {
            return None;
        };
        let Expr::Binary(BinaryOperator::LessThan, tested, end) = self.expression(counting.test.as_ref()?)? else {
            return None;
        };
        let Statement::Assign(stepped, Expr::Binary(BinaryOperator::Addition, from, by)) =
            self.effect(counting.update.as_ref()?)?
        else {
            return None;
        };
        if !(tested.is(name) && stepped.is(name) && from.is(name) && matches!(*by, Expr::Number(1.0))) {
            return None;
        }
        Some(Statement::Count { index: name.clone(), start: *start, end: *end, body: self.block(&counting.body)? })
    }

    /// An expression whose value is not used.
    fn effect(&mut self, tree: &Expression) -> Option<Statement> {
        let add = |target: Expr, value| {
            Statement::Assign(target.clone(), Expr::Binary(BinaryOperator::Addition, target.into(), Box::new(value)))
        };
        Some(match tree {
            Expression::AssignmentExpression(assignment) => {
                let target = self.target(assignment.left.as_simple_assignment_target()?)?;
                let value = self.expression(&assignment.right)?;
                match assignment.operator {
                    ast::AssignmentOperator::Assign => Statement::Assign(target, value),
                    ast::AssignmentOperator::Addition => add(target, value),
                    _ => return None,
                }
            }
            Expression::UpdateExpression(update) if update.operator == ast::UpdateOperator::Increment => {
                add(self.target(&update.argument)?, Expr::Number(1.0))
            }
            other => Statement::Evaluate(self.expression(other)?),
        })
    }

    fn target(&mut self, target: &ast::SimpleAssignmentTarget) -> Option<Expr> {
        match target {
            ast::SimpleAssignmentTarget::AssignmentTargetIdentifier(identifier) => {
                Some(Expr::Name(identifier.name.to_string()))
            }
            ast::SimpleAssignmentTarget::StaticMemberExpression(member) => self.member(member),
            _ => None,
        }
    }

    fn member(&mut self, member: &ast::StaticMemberExpression) -> Option<Expr> {
        Some(Expr::Member(self.boxed(&member.object)?, member.property.name.to_string()))
    }

    fn boxed(&mut self, tree: &Expression) -> Option<Box<Expr>> {
        self.expression(tree).map(Box::new)
    }

    fn expression(&mut self, tree: &Expression) -> Option<Expr> {
        Some(match tree {
            Expression::NumericLiteral(number) => Expr::Number(number.value),
            Expression::StringLiteral(text) if !text.lone_surrogates => Expr::Text(text.value.to_string()),
            Expression::NullLiteral(_) => Expr::Null,
            Expression::ThisExpression(_) => Expr::This,
            Expression::Identifier(identifier) => match identifier.name.as_str() {
                "Infinity" => Expr::Number(f64::INFINITY),
                "NaN" => Expr::Number(f64::NAN),
                name => Expr::Name(name.to_owned()),
            },
            Expression::StaticMemberExpression(member) => self.member(member)?,
            Expression::ComputedMemberExpression(member) => {
                Expr::Index(self.boxed(&member.object)?, self.boxed(&member.expression)?)
            }
            Expression::CallExpression(call) => {
                let callee = self.boxed(&call.callee)?;
                let arguments = call.arguments.iter().map(|argument| match argument {
                    ast::Argument::SpreadElement(spread) => self.boxed(&spread.argument).map(Expr::Spread),
                    plain => self.expression(plain.as_expression()?),
                });
                Expr::Call(callee, arguments.collect::<Option<_>>()?)
            }
            Expression::UnaryExpression(unary) => match (unary.operator, self.expression(&unary.argument)?) {
                (UnaryOperator::UnaryNegation, Expr::Number(number)) => Expr::Number(-number),
                (UnaryOperator::UnaryNegation, operand) => Expr::Negate(operand.into()),
                (UnaryOperator::LogicalNot, operand) => Expr::Not(operand.into()),
                _ => return None,
            },
            Expression::BinaryExpression(binary) => {
                Expr::Binary(binary.operator, self.boxed(&binary.left)?, self.boxed(&binary.right)?)
            }
            Expression::LogicalExpression(logical) => match logical.operator {
                LogicalOperator::And => Expr::And(self.boxed(&logical.left)?, self.boxed(&logical.right)?),
                LogicalOperator::Or => Expr::Or(self.boxed(&logical.left)?, self.boxed(&logical.right)?),
                LogicalOperator::Coalesce => return None,
            },
            Expression::ConditionalExpression(choice) => {
                Expr::Choose(self.boxed(&choice.test)?, self.boxed(&choice.consequent)?, self.boxed(&choice.alternate)?)
            }
            Expression::ObjectExpression(object) => self.object(object)?,
            other => Expr::Function(self.function(other)?),
        })
    }

    fn object(&mut self, object: &ast::ObjectExpression) -> Option<Expr> {
        let mut fields: Vec<(String, Expr)> = Vec::new();
        for property in &object.properties {
            let property = property.as_property()?;
            let name = property.key.static_name()?.into_owned();
            // JavaScript moves numeric names to the front, and gives `__proto__` its own meaning.
            let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
                && !name.starts_with(|first: char| first.is_ascii_digit())
                && name != "__proto__";
            if !is_plain
                || property.computed
                || property.kind != ast::PropertyKind::Init
                || fields.iter().any(|(known, _)| *known == name)
            {
                return None;
            }
            fields.push((name, self.expression(&property.value)?));
        }
        Some(Expr::Object(fields))
    }
}
