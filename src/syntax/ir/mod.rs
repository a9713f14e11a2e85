//! The one small language that every source file is lowered to.
//!
//! It is structured (no control-flow graph), and knows syntax only: no library name appears in it.
//! Expressions, functions and classes live in their module's arenas and are referred to by index.

mod dump;
mod symbol;
mod walk;

use std::ops::{Index, IndexMut, Range};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
pub(crate) use symbol::symbol;
pub use symbol::{Symbol, dotted};
pub use walk::Part;

/// The name under which a call passes its block, and a method receives it.
pub const BLOCK: &str = "&";
/// The decorator of a class whose every value has had its characters checked on arrival.
pub const VALIDATED: &str = "<validated>";

/// A range of bytes in the module's text.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn of(range: Range<usize>) -> Self {
        Self {
            start: range.start as u32,
            end: range.end as u32,
        }
    }

    pub fn empty(at: u32) -> Self {
        Self { start: at, end: at }
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn contains(self, other: Span) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    /// The smallest span that holds both.
    pub fn to(self, other: impl Into<Span>) -> Span {
        let other = other.into();
        Span {
            start: self.start.min(other.start),
            end: self.end.max(other.end),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ExprId(pub(super) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FuncId(pub(super) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ClassId(pub(super) u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Literal {
    /// `None`, `null`, `undefined`, `nil`.
    Null,
    Bool(bool),
    Int(i64),
    /// With escapes resolved. Characters and byte strings are strings too.
    Str(Arc<str>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Expr {
    Const(Literal),
    /// A regular expression literal: `/pattern/flags`.
    Regex {
        pattern: Arc<str>,
        flags: Symbol,
    },
    /// A variable, function, class, import or built-in. PHP's variables keep their `$`. The names
    /// `<string>`, `<number>`, `<boolean>`, `<list>` and `<map>` stand for the built-in types.
    Name(Symbol),
    /// The receiver. Where the language names it (`self`, Go's `s`), the lowering leaves it out of
    /// the parameters and starts the body by declaring that name as `This`.
    This,
    /// The receiver as its base class: `super`, `super()`, `parent`. Called, it is the base's
    /// constructor.
    Super,
    /// The enclosing class: `self::`, `static::`, Python's `cls`.
    OwnClass,
    /// This module's own exports, when read: `exports`, `module.exports`.
    OwnExports,
    /// This file's path in the repository, with a leading `/`: `__FILE__`, `__filename`.
    OwnFile,
    /// This file's folder, likewise: `__DIR__`, `__dirname`.
    OwnFolder,
    /// A module or a fully qualified name, dot-separated: `require("fs")`, `\App\Models\User`.
    Import(Symbol),
    /// A function as a value. A nested declaration is a `Declare` of one.
    Lambda(FuncId),
    /// A class as a value. A local declaration is a `Declare` of one.
    Class(ClassId),
    /// `a.b`, `a?.b`, `a->b`, `A::b`.
    Field(ExprId, Symbol),
    /// `a[b]`. A slice is a call of the method `<slice>` with the two bounds (`Null` when left out).
    Index(ExprId, ExprId),
    /// A bare name where a receiver is implied: `member`, a `Field` of that receiver, if it has one.
    Implicit {
        member: ExprId,
        otherwise: ExprId,
    },
    /// Any one value that iterating over the operand yields. As an assignment's target it appends:
    /// `$a[] = 1`.
    Element(ExprId),
    /// Any one key or index of the operand: `for (k in a)`, `foreach ($a as $k => $v)`.
    Key(ExprId),
    /// `new` is set for constructions, Go's `T{A: 1}` included (with named arguments).
    Call {
        callee: ExprId,
        args: Box<[Arg]>,
        new: bool,
    },
    /// The target is a `Name`, `Field`, `Index` or `Element`. Destructuring goes through a
    /// temporary, and `a += b` is `a = a + b`. Yields the value.
    Assign {
        target: ExprId,
        value: ExprId,
    },
    /// A new variable of the current block. Yields the value.
    Declare {
        name: Symbol,
        ty: Option<Box<TypeRef>>,
        value: Option<ExprId>,
    },
    /// Always a string: interpolation, templates, PHP's `.`.
    Concat(Box<[ExprId]>),
    Not(ExprId),
    /// Unary minus is `0 - a`. The negated comparisons are a `Not` of the plain one.
    Binary(Operator, ExprId, ExprId),
    /// `test ? then : otherwise`.
    Choice {
        test: ExprId,
        then: ExprId,
        otherwise: ExprId,
    },
    /// A cast, conversion or type assertion.
    Cast(ExprId, Box<TypeRef>),
    /// `a instanceof T`, and `typeof a === "string"` with the type `<string>`.
    Is(ExprId, Box<TypeRef>),
    /// Go's several results: `return a, err`.
    Results(Box<[ExprId]>),
    /// One of a call's several results: `a, err := f()`. The first result of a library's call is
    /// the call's value. Go's `v, ok := m[k]` is an `Index` and an `In` instead.
    Result(ExprId, u32),
    /// A list, tuple, set or array.
    List(Box<[Entry]>),
    /// A map, object or associative array.
    Map(Box<[Entry]>),
    /// Runs the statements in a block of their own, then yields the expression: comprehensions,
    /// `switch` expressions, destructuring inside an expression.
    Sequence(Box<[Stmt]>, ExprId),
    /// Anything else. It carries its operands' taint; with none it is an unknown, clean value.
    Opaque(Box<[ExprId]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operator {
    /// Adds numbers, or joins strings or lists. PHP's `+` is `Arithmetic`.
    Add,
    Subtract,
    Multiply,
    /// Truncates. On a library's object it calls the method `<divide>`: `Path("a") / b`.
    Divide,
    /// On a string it calls the method `<modulo>`: `"%s" % a`.
    Modulo,
    /// Any other operator whose result is a number.
    Arithmetic,
    /// `|`, whose result keeps both sides' library constants and map entries.
    Union,
    /// Short-circuits, yielding an operand.
    And,
    Or,
    /// `??`.
    Coalesce,
    Equal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// `left in right`.
    In,
}

impl Operator {
    /// Whether a chain of it may be grouped in any way.
    pub fn associates(self) -> bool {
        matches!(
            self,
            Self::Add | Self::And | Self::Or | Self::Union | Self::Coalesce
        )
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Arg {
    pub kind: ArgKind,
    /// An out-parameter (`&x`, PHP's `&$x`) is just `x`: a spec row may write to any argument.
    pub value: ExprId,
}

impl Arg {
    pub fn positional(value: ExprId) -> Self {
        Self {
            kind: ArgKind::Positional,
            value,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArgKind {
    Positional,
    Named(Symbol),
    /// `*a`, `...a`, `a...`.
    Spread,
    /// `**a`.
    SpreadNamed,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Entry {
    Item(ExprId),
    /// A key and its value. A bare key (`{a: 1}` in JavaScript) is a string constant.
    Pair(ExprId, ExprId),
    Spread(ExprId),
}

impl Entry {
    /// Without its key.
    pub fn value(&self) -> ExprId {
        let (Self::Item(value) | Self::Pair(_, value) | Self::Spread(value)) = self;
        *value
    }
}

/// A declared type. Pointers and optionals are their target; an array is `<list>` of its element.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TypeRef {
    /// Resolved like any expression: a `Name`, an `Import` or a chain of `Field`s.
    pub name: ExprId,
    /// For a list or map, the last one is the type of its values.
    pub arguments: Vec<TypeRef>,
}

impl From<ExprId> for TypeRef {
    fn from(name: ExprId) -> Self {
        Self {
            name,
            arguments: Vec::new(),
        }
    }
}

pub type Block = Vec<Stmt>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Stmt {
    Eval(ExprId),
    If {
        test: ExprId,
        then: Block,
        otherwise: Block,
    },
    /// Without a test it may run any number of times: a `for` over a collection starts its body by
    /// assigning an `Element`. `for (;;)` tests `true`; `do … while` does too, and ends its `step`
    /// with `if (!test) break`.
    Loop {
        label: Option<Symbol>,
        test: Option<ExprId>,
        body: Block,
        step: Block,
    },
    /// `break` leaves it. A `match` or a switch without a subject may be a chain of `If`s instead,
    /// and a labelled block is a switch with one default case.
    Switch {
        label: Option<Symbol>,
        subject: ExprId,
        cases: Vec<Case>,
    },
    Try {
        body: Block,
        catches: Vec<Catch>,
        finally: Block,
    },
    Return(Option<ExprId>),
    /// Adds an element to the list that a generator returns.
    Yield(ExprId),
    Throw(ExprId),
    Break(Option<Symbol>),
    Continue(Option<Symbol>),
}

impl Stmt {
    /// An `if` without an `else`.
    pub fn when(test: ExprId, then: Block) -> Self {
        Self::If {
            test,
            then,
            otherwise: Block::new(),
        }
    }

    /// A loop over a collection, whose body starts by taking an element.
    pub fn each(label: Option<Symbol>, body: Block) -> Self {
        Self::Loop {
            label,
            test: None,
            body,
            step: Block::new(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Case {
    /// The subject equals one of these. Empty for the default case.
    pub values: Vec<ExprId>,
    pub body: Block,
    /// Whether the end of the body runs on into the next case.
    pub falls_through: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Catch {
    pub span: Span,
    pub name: Option<Symbol>,
    /// Empty when it catches everything.
    pub types: Vec<TypeRef>,
    pub body: Block,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum FunctionKind {
    /// A named function. Its `This`, if any, is the object that it is called on.
    #[default]
    Function,
    /// A closure, which shares the `This` of the code around it.
    Lambda,
    Method,
    StaticMethod,
    Constructor,
    /// A method that runs when its name is read: `@property`, `get x()`.
    Getter,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Function {
    /// Empty when anonymous. Name a closure after the variable or key that it is assigned to.
    pub name: Symbol,
    /// What only its own body calls it: the `deep` of `merge = function deep() {}`.
    pub inner_name: Option<Symbol>,
    pub kind: FunctionKind,
    /// Decorators included.
    pub span: Span,
    /// Decorators, annotations and attributes: a name, or a `Call` with the arguments. A directive
    /// such as `"use server"` is the name `<use server>`.
    pub decorators: Vec<ExprId>,
    pub params: Vec<Param>,
    /// With several results, the first one's.
    pub returns: Option<TypeRef>,
    /// `None` for an abstract or interface method.
    pub body: Option<Block>,
    /// Names that belong to the module or an enclosing function: `global`, `nonlocal`.
    pub outer: Vec<Symbol>,
    /// Whether other packages may call it, by modifier or naming convention. Functions of a
    /// language with explicit exports are public through `Module::exports` instead.
    pub public: bool,
    /// The name of the type that a method declared outside it belongs to: Go's `func (s *Server)`.
    pub receiver: Option<Symbol>,
    /// It is called as a method of its first parameter: `static int Size(this string text)`.
    pub is_extension: bool,
    /// Set by the builder: the class whose method it is.
    pub class: Option<ClassId>,
    /// Set by the builder: the function that it is written in.
    pub parent: Option<FuncId>,
}

impl Function {
    /// Empty for an abstract or interface method.
    pub fn statements(&self) -> &[Stmt] {
        self.body.as_deref().unwrap_or_default()
    }

    /// Whether a call may give it this many arguments.
    pub fn takes(&self, count: usize) -> bool {
        let is_plain = |param: &&Param| param.kind == ParamKind::Plain;
        let plain = self.params.iter().filter(is_plain);
        let needed = plain.clone().filter(|param| param.default.is_none());
        needed.count() <= count && (count <= self.params.len() || plain.count() < self.params.len())
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Param {
    /// A destructured parameter is a temporary, taken apart at the start of the body.
    pub name: Symbol,
    pub kind: ParamKind,
    pub span: Span,
    pub ty: Option<TypeRef>,
    pub default: Option<ExprId>,
    /// What the function assigns to it, it assigns to the caller's variable: PHP's `&$a`.
    pub by_reference: bool,
    /// Where a language tells them apart: it is given by its name, as Ruby's `key:` is.
    pub is_keyword: bool,
    /// Its annotations, and the extras of Python's `Annotated[T, …]`.
    pub decorators: Vec<ExprId>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ParamKind {
    #[default]
    Plain,
    /// `*args`, `...rest`.
    Rest,
    /// `**kwargs`.
    RestNamed,
}

/// A class, interface, struct, trait, record or enum.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Class {
    /// Empty when anonymous.
    pub name: Symbol,
    pub span: Span,
    pub decorators: Vec<ExprId>,
    /// Base classes first, then interfaces, traits and embedded structs.
    pub bases: Vec<TypeRef>,
    /// Constants and nested classes too (static, with a `Class` as the value). A constructor's
    /// promoted parameter is a field here and an assignment in the constructor.
    pub fields: Vec<Field>,
    /// An initialiser block is a method named `<init>`.
    pub methods: Vec<FuncId>,
    /// Its values cannot carry text.
    pub is_enum: bool,
    /// Its calls go to its implementations.
    pub is_interface: bool,
    /// Other declarations of its name, in any file, add to it.
    pub is_partial: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Field {
    pub name: Symbol,
    pub span: Span,
    pub decorators: Vec<ExprId>,
    pub ty: Option<TypeRef>,
    pub value: Option<ExprId>,
    pub is_static: bool,
}

/// A name bound for the whole module, wherever the statement stands.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Import {
    /// `None` imports every member: `from a import *`, `import a.b.*`, Go's `import . "a"`.
    pub local: Option<Symbol>,
    /// As `Language::locate` and the specs know it: `os.path`, `..models`, `./db`, `net/http`,
    /// `java.io`, `App.Models`.
    pub module: Symbol,
    /// `None` binds the module itself. JavaScript's default import is the member `default`.
    pub member: Option<Symbol>,
}

/// What a module with explicit exports offers. The value is evaluated in the module's scope.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Export {
    /// `export const a`, `exports.a = b`, and `export default` under the name `default`.
    Named(Symbol, ExprId),
    /// `module.exports = a`, and `export * from "a"` with an `Import`.
    Whole(ExprId),
}

/// Why a part of the file was not lowered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GapKind {
    Syntax,
    Nesting,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Module {
    /// The package or namespace that it declares, dot-separated.
    pub namespace: Option<Symbol>,
    pub imports: Vec<Import>,
    pub exports: Vec<Export>,
    /// Functions declared at the top level, visible throughout the module by name.
    pub top_functions: Vec<FuncId>,
    /// Classes declared at the top level, likewise.
    pub top_classes: Vec<ClassId>,
    /// The rest of the top-level code.
    pub body: Block,
    pub gaps: Vec<(Span, GapKind)>,
    pub(super) exprs: Vec<(Expr, Span)>,
    pub(super) functions: Vec<Function>,
    pub(super) classes: Vec<Class>,
}

impl Module {
    /// Whether the argument is a variable that the call must set: `out name`, `out var name`.
    pub fn is_out_argument(&self, argument: ExprId) -> bool {
        match self[argument] {
            Expr::Declare { value, .. } => value.is_none(),
            Expr::Assign { value, .. } => {
                matches!(&self[value], Expr::Opaque(parts) if parts.is_empty())
            }
            _ => false,
        }
    }

    /// What the expression calls, if it is a call.
    pub fn callee(&self, expr: ExprId) -> Option<ExprId> {
        match self[expr] {
            Expr::Call { callee, .. } => Some(callee),
            _ => None,
        }
    }

    /// The `a` of `a` and of `b.a`.
    pub fn name(&self, expr: ExprId) -> Option<Symbol> {
        match self[expr] {
            Expr::Name(name) | Expr::Field(_, name) => Some(name),
            _ => None,
        }
    }

    pub fn span(&self, expr: ExprId) -> Span {
        self.exprs[expr.0 as usize].1
    }

    /// Its size, as the analysis measures code.
    pub fn node_count(&self) -> usize {
        self.exprs.len()
    }

    pub fn shrink_to_fit(&mut self) {
        self.exprs.shrink_to_fit();
        self.functions.shrink_to_fit();
        self.classes.shrink_to_fit();
    }

    pub fn exprs(&self) -> impl Iterator<Item = (ExprId, &Expr)> {
        (0..)
            .map(ExprId)
            .zip(self.exprs.iter().map(|(expr, _)| expr))
    }

    pub fn functions(&self) -> impl Iterator<Item = (FuncId, &Function)> {
        (0..).map(FuncId).zip(&self.functions)
    }

    pub fn classes(&self) -> impl Iterator<Item = (ClassId, &Class)> {
        (0..).map(ClassId).zip(&self.classes)
    }
}

impl Index<ExprId> for Module {
    type Output = Expr;

    fn index(&self, id: ExprId) -> &Expr {
        &self.exprs[id.0 as usize].0
    }
}

impl IndexMut<ExprId> for Module {
    fn index_mut(&mut self, id: ExprId) -> &mut Expr {
        &mut self.exprs[id.0 as usize].0
    }
}

impl Index<FuncId> for Module {
    type Output = Function;

    fn index(&self, id: FuncId) -> &Function {
        &self.functions[id.0 as usize]
    }
}

impl Index<ClassId> for Module {
    type Output = Class;

    fn index(&self, id: ClassId) -> &Class {
        &self.classes[id.0 as usize]
    }
}
