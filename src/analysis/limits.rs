//! Every cap of the analysis. Code is measured in IR nodes and work in steps, so that comments,
//! layout and the machine's speed decide nothing.
//!
//! Values are built far from any code that knows a file or a line. So a limit that is hit is noted
//! on the thread, and whoever drives the work collects it with [`Hits::take`].

use std::cell::Cell;

macro_rules! limits {
    ($($variant:ident = $max:literal, $name:literal, $counts:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Limit { $(#[doc = $counts] $variant),* }

        impl Limit {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub const fn value(self) -> usize {
                match self { $(Self::$variant => $max),* }
            }

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            /// What it counts, and what happens past it.
            pub fn description(self) -> &'static str {
                match self { $(Self::$variant => $counts),* }
            }
        }
    };
}

limits! {
    FileSteps = 30_000_000, "file-steps", "Steps for one file. Past it the file is unreviewed";
    EvaluationDepth = 2_500, "evaluation-depth", "Levels of evaluation, calls included. Past it the file is unreviewed";
    ResourceSteps = 2_000_000, "resource-steps", "Values worked out for one file of Terraform or CloudFormation. Past it the file is unreviewed";
    FileNesting = 64, "file-nesting", "Levels of a shell script, or of a policy that is given as text";
    ResourceDepth = 150, "resource-depth", "Levels of a value in Terraform or CloudFormation, variables included. Past it the file is unreviewed";
    CalledFiles = 4, "called-files", "Local actions, workflows, Terraform modules or quoted scripts within one another";
    CalledSteps = 20_000, "called-steps", "Steps of one workflow and of what it calls. Past it the file is unreviewed";

    CallSteps = 50_000, "call-steps", "Steps below one call. Further calls use summaries";
    LateCallSteps = 2_000, "late-call-steps", "Steps below one call, once a file has cost 20 steps for each node";
    BriefCallSteps = 500, "brief-call-steps", "Steps below a call that carries no request input";
    QuerySteps = 10_000, "query-steps", "Steps below the calls of a global, a field or a result that is being worked out";
    CallDepth = 10, "call-depth", "Calls run in place within one another. Deeper ones use summaries";
    BriefCallDepth = 3, "brief-call-depth", "Calls run in place within one another when they carry no request input";
    Recursion = 2, "recursion", "Runs of one function within itself. Further ones use its summary";
    SummaryRounds = 5, "summary-rounds", "Rounds to the fixed point of a recursive function";
    SummaryUses = 24, "summary-uses", "Dangerous uses in one summary";
    SummarySteps = 250_000, "summary-steps", "Steps in the summaries that one file's requests need. Past it a flow is a lead";
    SpeculativeSteps = 20_000, "speculative-steps", "Steps, and nodes of files read, in the summaries of one file or function that no request is known to reach";
    SummaryPieces = 3, "summary-pieces", "Pieces of one argument in one value of a summary";
    OpenQueries = 100, "open-queries", "Summaries, globals and fields that wait for one another";
    SpeculativeFiles = 2, "speculative-files", "Files that a parameter is followed through when no request is known to fill it";
    GetterFiles = 6, "getter-files", "Files that a result is traced back through, when the call is given no input";
    GetterNodes = 30, "getter-nodes", "Nodes that lead to such a result, in each function past the second file";
    DecoratorNodes = 200, "decorator-nodes", "Nodes in a project's decorator that runs before its handler";
    LoopRounds = 3, "loop-rounds", "Rounds of a loop";
    LoopDepth = 3, "loop-depth", "Loops within one another. Deeper ones run once";
    Includes = 2, "includes", "Source files included in one another";
    IncludedFiles = 64, "included-files", "Included files whose names one file sees";
    TemplateDepth = 6, "template-depth", "Templates rendered within one another";
    TemplateSteps = 2_000_000, "template-steps", "Steps in one file after which templates are not followed";

    Ancestors = 64, "ancestors", "Classes that one class inherits from";
    Overrides = 64, "overrides", "Methods that one call may dispatch to";
    Overloads = 8, "overloads", "Overloads that one call may mean";
    Definitions = 6, "definitions", "Files tried for a name that several declare";
    Declarations = 24, "declarations", "Files tried for a name that may be declared in any file";
    Assignments = 200, "assignments", "Top-level assignments that make up one global";
    Reassignments = 6, "reassignments", "Assignments to one global from within functions";

    Constants = 8, "constants", "Constants that one value may be. Past it the value is unknown";
    Cells = 64, "cells", "Entries told apart in one value. The rest are merged";
    ValueDepth = 6, "value-depth", "Levels of one value. Deeper ones are merged";
    ValueSize = 400, "value-size", "Parts of one value. The rest are merged";
    AliasDepth = 3, "alias-depth", "Levels of a value in which a write through an alias is seen";
    Types = 24, "types", "Library types of one value";
    Targets = 4, "targets", "Functions or classes that one value may be";
    Flags = 32, "flags", "Flags on one value or request";
    Text = 1_000, "text", "Bytes of one string. Its start and its end are kept";
    Taints = 16, "taints", "Pieces of input in one value. The most dangerous are kept";
    WeakTaints = 4, "weak-taints", "Pieces of input in one value that can at most make a lead";
    Derivations = 10, "derivations", "Steps remembered from a source to a piece of it";
    TraceSteps = 24, "trace-steps", "Steps shown of one flow";
    Facts = 128, "facts", "Checks remembered on one path";
    PatternPositions = 300, "pattern-positions", "Positions in a regular expression that is tested for backtracking";
    PatternBytes = 2_000, "pattern-bytes", "Bytes of a regular expression that is read";
    PatternMoves = 200_000, "pattern-moves", "Moves tried in the test for backtracking";
    PurposeStatements = 40, "purpose-statements", "Statements on each side of a weak hash that may show its purpose";

    AccessSteps = 200_000, "access-steps", "Expressions of one function that are read for access control";
    HelperDepth = 3, "helper-depth", "Calls that a check is looked for below a handler or its middleware";
    Checks = 24, "checks", "Checks before one operation, and ids in one value";
    NameSteps = 12, "name-steps", "Imports, exports and fields between a name and the check that it means";
    BaseClasses = 5, "base-classes", "Levels of base classes whose checks a handler inherits";
    Peers = 200, "peers", "Handlers of one file that a handler is compared with, the nearest";
    Neighbours = 12, "neighbours", "Files whose routes a new file of routes is compared with";
    MountDepth = 4, "mount-depth", "Routers that are mounted in one another";

    IndexedFiles = 8_000, "indexed-files", "Files of one language in the index, nearest first";
    ListedEntries = 300_000, "listed-entries", "Files and folders of any kind that are listed to find those";
    NearFiles = 300, "near-files", "Files that count as near, for a spec's `mentioned` and for stored input";
    AffectedNodes = 150_000, "affected-nodes", "Nodes of unchanged code that are read as users of changed code";
    AffectedFunctions = 150, "affected-functions", "Unchanged functions whose summaries are compared";
    Namesakes = 12, "namesakes", "Files that use a changed name without naming its class or module";
    DeclarationUsers = 6, "declaration-users", "Files run for one changed field or default";
    Routers = 4, "routers", "Other files whose routes are followed to one handler";
    ReroutedFiles = 12, "rerouted-files", "Files run because a route to them changed";
    Suppliers = 24, "suppliers", "Functions run to see what they pass to one function";
    SupplyPieces = 24, "supply-pieces", "Parameters that one value is traced back through";
    SupplyDepth = 4, "supply-depth", "Callers of callers that a parameter is traced back through";
    SupplyNodes = 40_000, "supply-nodes", "Nodes that are read and run for that, for one changed file";
    StoredPlaces = 8, "stored-places", "Keys and tables whose other users are looked for";
    StoreUsers = 6, "store-users", "Files run for one key or table";
    StoreNodes = 30_000, "store-nodes", "Nodes in all of those files";
    StoreWriters = 4, "store-writers", "Writes joined to one read of stored input";
    TemplateIncludes = 4, "template-includes", "Templates between a changed one and the code that renders it";
    Importers = 40, "importers", "Files checked for importing or using one file";
    DescribedFunctions = 200, "described-functions", "Changed functions of which a model is told what their callers pass";
    DescribingFiles = 12, "describing-files", "Files run to learn that of one function";
    LinkedFiles = 50, "linked-files", "Changed files whose users are looked for, for the model's scope";
}

thread_local! {
    static HITS: Cell<Hits> = const { Cell::new(Hits(0)) };
}

impl Limit {
    pub fn hit(self) {
        HITS.set(Hits(HITS.get().0 | 1 << self as u32));
    }

    /// Whether there is room for one more beside `count`. A refusal is a hit.
    pub fn has_room(self, count: usize) -> bool {
        self.allows(count.saturating_add(1))
    }

    /// Whether `count` is within it. A refusal is a hit.
    pub fn allows(self, count: usize) -> bool {
        let is_within = count <= self.value();
        if !is_within {
            self.hit();
        }
        is_within
    }

    /// As many of the items as it allows.
    pub fn take<T>(self, items: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
        let counted = items.into_iter().enumerate();
        counted.map_while(move |(count, item)| self.has_room(count).then_some(item))
    }

    /// Adds the items that `list` lacks, while it has room.
    pub fn extend<T: Clone + PartialEq>(self, list: &mut Vec<T>, more: &[T]) {
        for item in more {
            if !list.contains(item) && self.has_room(list.len()) {
                list.push(item.clone());
            }
        }
    }
}

/// A set of limits that were hit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hits(u128);

const _: () = assert!(Limit::ALL.len() <= u128::BITS as usize);

impl Hits {
    /// Those that this thread has hit since it was last asked.
    pub fn take() -> Self {
        HITS.take()
    }

    /// Those that `work` hits. A thread that waits may take up another file, whose hits are its own.
    pub fn during<T>(work: impl FnOnce() -> T) -> (T, Self) {
        let outer = Self::take();
        let result = work();
        (result, HITS.replace(outer))
    }

    /// Notes on this thread what another one hit.
    pub fn hit(self) {
        self.iter().for_each(Limit::hit);
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn add(&mut self, other: Self) {
        self.0 |= other.0;
    }

    pub fn iter(self) -> impl Iterator<Item = Limit> {
        let all = Limit::ALL.iter().copied();
        all.filter(move |&limit| self.0 & 1 << limit as u32 != 0)
    }
}
