//! The invariants, and how a model reports on them.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use stateright::{Model, Property};

/// What the properties need of a model.
pub trait Judged: Model {
    fn broken(state: &Self::State) -> Option<Invariant>;
    fn witnesses(&self) -> &Witnesses;
}

macro_rules! invariants {
    ($($name:ident: $witness:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Invariant {
            $($name,)*
        }

        impl Invariant {
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$name => stringify!($name),)* }
            }

            /// The invariant as an `always`, and the `sometimes` that shows it is put to the test.
            pub fn properties<M: Judged>(self) -> [Property<M>; 2] {
                match self {
                    $(Self::$name => [
                        Property::always(self.name(), |_, state| M::broken(state) != Some(Self::$name)),
                        Property::sometimes($witness, |model: &M, _| model.witnesses().has(Self::$name)),
                    ],)*
                }
            }
        }
    };
}

invariants! {
    SingleWriter: "a holder keeps another agent out",
    SharedIsCurrent: "a write makes a peer's copy Invalid",
    MonotonicVersion: "a deleted file is created again, or the generation rises",
    NoLostUpdate: "a write from an old copy is stopped",
    NoStaleApply: "a fenced view is refused though the file never changed",
    NoZombieRevoke: "a late release or hook meets a newer grant",
    NoSilentRevoke: "an agent is told of a lost claim",
    NoStaleAdmit: "the gate holds an agent back",
    NoReadSkew: "files are read as one while they change",
    PinAlwaysRetained: "retention passes over a pinned version",
    NoPartialPublish: "a crash leaves a publish half on the disk",
    NoWriteSkew: "a write is refused for what it depends on",
    NoLostAck: "the power fails, or a call is cut off, after an acknowledgement",
    OutsideEditKept: "an outside edit turns up in a displaced file",
    AtMostOnce: "a repeated request is answered from its receipt",
    NoNeedlessRefusal: "a call goes through after a loss or beside a change",
    AlwaysRecoverable: "an agent has to recover before it can write",
    AtMostOneTaker: "a taker keeps another worker out",
    NoMisdelivery: "only its address keeps a job from a worker",
    NoEarlyStart: "only its needs or its time hold a job back",
    NoSilentRerun: "only the lack of a retry holds a job back",
    NoLostJob: "a job has to be taken from its holder before it can be finished",
    EditMergedOnce: "an outside edit is made to a copy that lags",
    CopiesConverge: "each of two copies has a change that the other lacks",
    NoLateExchange: "a writer wakes up to find its staged file gone",
    NoBlindWrite: "a call that would drop an unseen line is denied",
    NoSilentLoss: "an agent removes a line that it has not seen",
    BuriedLineReturns: "a change is put back",
    UndoneWorkIsTold: "an agent's line goes with a write that was not aimed at it",
    RemovalNeedsConsent: "a discard or delete of another's work is denied",
    UnsavedIsNotDestroyed: "a call that would destroy the only copy of a line is denied",
    NoSecretStored: "an ignored file is saved with consent",
    NoFalseCredit: "an agent is credited with a line that it did not write",
    NoNeedlessDenial: "a harmless call goes through after a change",
    NoEcho: "the newest version is the agent's own",
    PeerWorkIsSpared: "a git command would move the work of a peer",
    SeparationIsExact: "a commit or an undo would part work from what it builds on",
}

/// The situations that some step has reached. They are kept beside the states, not in them, so
/// that they do not swell the count of distinct states.
#[derive(Default)]
pub struct Witnesses(AtomicU64);

impl Witnesses {
    pub fn note(&self, invariant: Invariant, reached: bool) {
        if reached && !self.has(invariant) {
            self.0.fetch_or(1 << invariant as u32, Relaxed);
        }
    }

    fn has(&self, invariant: Invariant) -> bool {
        self.0.load(Relaxed) & (1 << invariant as u32) != 0
    }
}
