//! Why the analysis is not sure of a flow.

/// Ordered from the least doubt to the most: a flow with several is given the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Doubt {
    // These leave one link unseen, and so make a `medium` finding.
    NoKnownUse,
    TakenAsOption,
    PrivilegedField,
    NoHost,
    StoredData,
    // Of what happened to the input on its way.
    UnknownCall,
    NamedLikeSanitizer,
    NamedLikeValidator,
    UnclearCheck,
    NoFinalSeparator,
    UnreadPattern,
    FrameworkValidates,
    PathSegment,
    PrintsItself,
    NotFollowed,
    MergedFields,
    // Of the place where it is used.
    MayBeOutsideQuotes,
    UnknownStart,
    LineBreaksRejected,

    UnknownOrder,
    NoShell,
    MayBeOption,
    SomeUsesOnly,
    OnlyAMessage,
    // Of who can reach it.
    RouteRestricts,
    RoutesCheck,
    CalledByCode,

    TestCode,
}

impl Doubt {
    /// What a finding with this doubt depends on. Any other doubt makes only a lead.
    pub fn link(self) -> Option<&'static str> {
        Some(match self {
            Self::NoKnownUse => {
                "Whether this text is run or sent as it is: no call that does so was found."
            }
            Self::TakenAsOption => {
                "Whether the program has a harmful option here: the value can start with `-`, and no `--` comes before it."
            }
            Self::PrivilegedField => {
                "Whether the record's field for rights is filled from the request too."
            }
            Self::NoHost => {
                "Whether anything refuses `///evil.test` and `/\\evil.test`, in which a parser sees no host and a browser does."
            }
            _ => return None,
        })
    }

    /// Completes "It is not certain: …".
    pub fn reason(self) -> &'static str {
        match self {
            Self::NoKnownUse => "no call that runs or sends this text was found",
            Self::TakenAsOption => {
                "it can start with `-`, and which options can do harm here was not seen"
            }
            Self::PrivilegedField => {
                "the record has a field for rights, and which fields a client can set was not seen"
            }
            Self::NoHost => "it is only shown to have no host, and a browser may still find one",
            Self::StoredData => "it is stored data, which may have come from a user",
            Self::UnknownCall => {
                "it passes through a function that cannot be read, and may return something else"
            }
            Self::NamedLikeSanitizer => {
                "it passes through a function that cannot be read, and is named like a sanitizer"
            }
            Self::NamedLikeValidator => {
                "it is given to a function that cannot be read, and is named like a validator"
            }
            Self::UnclearCheck => "it passes a check that may or may not rule the flaw out",
            Self::NoFinalSeparator => {
                "it is compared with a folder's name that has no separator after it"
            }
            Self::UnreadPattern => "it meets a pattern that the analysis cannot read",
            Self::FrameworkValidates => "its framework checks it against a constraint",
            Self::PathSegment => "it is one segment of the request's path",
            Self::PrintsItself => "it is in an object that prints markup of its own",
            Self::NotFollowed => "it passes through a function that it was not followed into",
            Self::MergedFields => "it is in an object too large to tell its fields apart",
            Self::MayBeOutsideQuotes => "it is escaped, but may stand outside quotes",
            Self::UnknownStart => "the text before it is unknown, and may fix the host",
            Self::LineBreaksRejected => "most servers and loggers reject line breaks",

            Self::UnknownOrder => "it is in a list of arguments whose order is unknown",
            Self::NoShell => "it adds arguments, with no shell",
            Self::MayBeOption => "it is a whole argument, so it can be an option",
            Self::SomeUsesOnly => "this call is dangerous only in some uses",
            Self::OnlyAMessage => "it is only the error's message, with no trace or query",
            Self::RouteRestricts => "its route restricts it",
            Self::RoutesCheck => "every route that is known to lead here checks it",
            Self::CalledByCode => {
                "other code calls this function, so no route may fill its parameters"
            }

            Self::TestCode => "it is in test code",
        }
    }
}
