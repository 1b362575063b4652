//! The models that are checked, and the mutants that each must catch.

use crate::Invariant::{self, *};
use crate::checking::Checkable;
use crate::checkouts::{self, Checkouts};
use crate::crash::{self, Crash};
pub use crate::mutant::Mutant;
use crate::ownership::Feature::*;
use crate::ownership::{self, Ownership};
use crate::protocol::Guard::*;
use crate::queue::Feature::*;
use crate::queue::{self, JobQueue};
use crate::tools::Feature::*;
use crate::tools::{self, File, Tool, Tools};

pub struct Entry {
    pub name: &'static str,
    pub invariants: &'static [Invariant],
    pub usual: Size,
    pub deep: Size,
}

#[derive(Clone, Copy)]
pub struct Size {
    bounds: Bounds,
    /// The distinct states of a complete run. Any other number means that something changed.
    pub states: usize,
}

#[derive(Clone, Copy)]
enum Bounds {
    Ownership(ownership::Bounds),
    Crash(crash::Bounds),
    Queue(queue::Bounds),
    Checkouts(checkouts::Bounds),
    Tools(tools::Bounds),
}

impl Size {
    pub fn bounds(&self) -> String {
        match self.bounds {
            Bounds::Ownership(bounds) => bounds.to_string(),
            Bounds::Crash(bounds) => bounds.to_string(),
            Bounds::Queue(bounds) => bounds.to_string(),
            Bounds::Checkouts(bounds) => bounds.to_string(),
            Bounds::Tools(bounds) => bounds.to_string(),
        }
    }

    pub fn model(
        &self,
        invariants: &'static [Invariant],
        mutant: Option<Mutant>,
    ) -> Box<dyn Checkable> {
        let switched_off = mutant.and_then(Mutant::guard);
        match self.bounds {
            Bounds::Crash(bounds) => Box::new(Crash::new(bounds, invariants, mutant)),
            Bounds::Ownership(bounds) => Box::new(Ownership::new(bounds, invariants, switched_off)),
            Bounds::Queue(bounds) => Box::new(JobQueue::new(bounds, invariants, switched_off)),
            Bounds::Checkouts(bounds) => Box::new(Checkouts::new(bounds, invariants, mutant)),
            Bounds::Tools(bounds) => Box::new(Tools::new(bounds, invariants, switched_off)),
        }
    }
}

const fn ownership(bounds: ownership::Bounds, states: usize) -> Size {
    Size { bounds: Bounds::Ownership(bounds), states }
}

const fn crash(bounds: crash::Bounds, states: usize) -> Size {
    Size { bounds: Bounds::Crash(bounds), states }
}

const fn queue(bounds: queue::Bounds, states: usize) -> Size {
    Size { bounds: Bounds::Queue(bounds), states }
}

const fn checkouts(bounds: checkouts::Bounds, states: usize) -> Size {
    Size { bounds: Bounds::Checkouts(bounds), states }
}

const fn tools(bounds: tools::Bounds, states: usize) -> Size {
    Size { bounds: Bounds::Tools(bounds), states }
}

const ALONE: tools::Bounds = tools::Bounds {
    files: &[File::Tracked, File::New, File::Scratch],
    tools: [Tool::ALL, &[]],
    writes: 2,
    features: &[Skims, Claims],
};
const PERSON: tools::Bounds =
    tools::Bounds { files: &[File::Tracked], writes: 3, features: &[Person, OldBuffer], ..ALONE };
const PERSON_AT_LENGTH: tools::Bounds = tools::Bounds {
    files: &[File::Tracked, File::New],
    features: &[Person, OldBuffer, Commits, Skims, Consent, Doubt],
    ..PERSON
};
const UNSAVED: tools::Bounds = tools::Bounds {
    files: &[File::Secret, File::Scratch, File::Large, File::Built],
    tools: [&[Tool::Edit, Tool::Rewrite, Tool::Test, Tool::Generate, Tool::Delete], &[]],
    writes: 3,
    features: &[Person, Consent, Doubt],
};
const UNSAVED_WITH_PEER: tools::Bounds =
    tools::Bounds { tools: [UNSAVED.tools[0], &[Tool::Build]], ..UNSAVED };
const PEERS: tools::Bounds = tools::Bounds {
    files: &[File::Tracked],
    tools: [Tool::ALL; 2],
    writes: 2,
    features: &[Lapses],
};
const PEERS_AT_LENGTH: tools::Bounds = tools::Bounds {
    files: &[File::Tracked, File::New],
    features: &[Lapses, Consent, Doubt, Ends, Claims],
    ..PEERS
};
const CROWD: tools::Bounds = tools::Bounds {
    tools: [&[Tool::Rewrite, Tool::Script, Tool::Discard], &[Tool::Edit]],
    writes: 3,
    features: &[Person],
    ..PEERS
};
const CROWD_AT_LENGTH: tools::Bounds = tools::Bounds {
    tools: [
        &[Tool::Rewrite, Tool::Script, Tool::Format, Tool::Delete, Tool::Discard],
        &[Tool::Edit, Tool::Sed, Tool::Build],
    ],
    features: &[Person, OldBuffer],
    ..CROWD
};

const CHECKOUTS: checkouts::Bounds =
    checkouts::Bounds { commits: 1, outside_edits: 2, switches: 1, crashes: 1, stalls: 0 };
const STALLS: checkouts::Bounds =
    checkouts::Bounds { commits: 2, outside_edits: 1, switches: 0, crashes: 0, stalls: 1 };

/// Five takings make a dead letter, and the others follow its retry.
const QUEUE: queue::Bounds = queue::Bounds {
    workers: 4,
    jobs: 1,
    takings: 7,
    length: 2,
    features: &[AnyReport, Consume, Readdress, Delay, Death],
};
const QUEUE_NEEDS: queue::Bounds =
    queue::Bounds { workers: 2, jobs: 3, takings: 3, length: 1, features: &[Needs, Death] };

const CRASHES: crash::Bounds =
    crash::Bounds { writes: 2, crashes: 2, outside_edits: 2, with_reader: false };
const READERS: crash::Bounds =
    crash::Bounds { writes: 2, crashes: 3, outside_edits: 1, with_reader: true };

const PLAIN: ownership::Bounds = ownership::Bounds {
    agents: 3,
    files: 1,
    claimable: &[],
    versions: 1,
    ticks: 0,
    claim_ticks: 1,
    deaths: 0,
    fences: 0,
    features: &[],
};

const WRITES: ownership::Bounds = ownership::Bounds {
    versions: 6,
    features: &[Merge, Delete, PartialRead, Append, BorrowedView, Outside],
    ..PLAIN
};
const FENCES: ownership::Bounds = ownership::Bounds {
    claimable: &[0],
    ticks: 1,
    deaths: 1,
    fences: 2,
    features: &[Append, BorrowedView, Gate, Force, Reacquire],
    ..PLAIN
};
const FOLDERS: ownership::Bounds = ownership::Bounds {
    agents: 2,
    files: 2,
    claimable: &[0, 1, 2],
    ticks: 1,
    fences: 1,
    features: &[Reacquire],
    ..PLAIN
};
const TRANSFERS: ownership::Bounds = ownership::Bounds {
    claimable: &[0],
    ticks: 1,
    deaths: 1,
    fences: 1,
    features: &[Transfer],
    ..PLAIN
};
const FOLDER_TRANSFERS: ownership::Bounds = ownership::Bounds {
    agents: 2,
    claimable: &[0, 2],
    ticks: 1,
    fences: 1,
    features: &[Transfer, Force],
    ..PLAIN
};
const PUBLISHES: ownership::Bounds = ownership::Bounds {
    agents: 2,
    files: 2,
    versions: 4,
    ticks: 1,
    features: &[Publish, Snapshot, Outside],
    ..PLAIN
};
const DEPENDENCIES: ownership::Bounds = ownership::Bounds {
    claimable: &[0],
    versions: 2,
    fences: 1,
    features: &[Publish],
    ..PUBLISHES
};
const HOOKS: ownership::Bounds = ownership::Bounds {
    agents: 2,
    claimable: &[0],
    versions: 2,
    ticks: 2,
    fences: 1,
    features: &[Hooks, Delete],
    ..PLAIN
};
const SLOW_HOOKS: ownership::Bounds =
    ownership::Bounds { versions: 1, ticks: 1, features: &[Hooks, SlowHooks], ..HOOKS };
const SWEEPS: ownership::Bounds = ownership::Bounds {
    agents: 3,
    claimable: &[0],
    ticks: 3,
    fences: 2,
    features: &[Sweep, BorrowedView],
    ..PLAIN
};
const TIES: ownership::Bounds = ownership::Bounds {
    agents: 2,
    claimable: &[0],
    ticks: 1,
    fences: 1,
    features: &[Ties, Hooks, Commands, RemoveFolder, Reacquire, Transfer, Force],
    ..PLAIN
};
/// Death and open writes together are too many states, so one takes the place of the other.
const TIES_WITH_DEATH: ownership::Bounds = ownership::Bounds {
    deaths: 1,
    features: &[Ties, Commands, RemoveFolder, Reacquire, Transfer, Force],
    ..TIES
};
const SUBAGENTS: ownership::Bounds = ownership::Bounds {
    claimable: &[2],
    ticks: 1,
    fences: 1,
    features: &[Subagents, Ties, Hooks, Append, Commands, RemoveFolder],
    ..PLAIN
};

pub const MODELS: &[Entry] = &[
    Entry {
        name: "writes",
        invariants: &[SharedIsCurrent, MonotonicVersion, NoLostUpdate, NoNeedlessRefusal],
        usual: ownership(WRITES, 498_182),
        deep: ownership(ownership::Bounds { versions: 8, ..WRITES }, 1_973_965),
    },
    Entry {
        name: "fences",
        invariants: &[
            SingleWriter,
            SharedIsCurrent,
            MonotonicVersion,
            NoLostUpdate,
            NoStaleApply,
            NoZombieRevoke,
            NoSilentRevoke,
            NoStaleAdmit,
            NoNeedlessRefusal,
            AlwaysRecoverable,
        ],
        usual: ownership(FENCES, 1_252_126),
        deep: ownership(ownership::Bounds { versions: 2, ..FENCES }, 3_859_081),
    },
    Entry {
        name: "folders",
        invariants: CLAIMING,
        usual: ownership(FOLDERS, 343_636),
        deep: ownership(ownership::Bounds { versions: 2, ..FOLDERS }, 987_248),
    },
    Entry {
        name: "transfers",
        invariants: CLAIMING,
        usual: ownership(TRANSFERS, 996_802),
        deep: ownership(ownership::Bounds { versions: 2, ..TRANSFERS }, 2_462_428),
    },
    Entry {
        name: "folder-transfers",
        invariants: CLAIMING,
        usual: ownership(FOLDER_TRANSFERS, 43_216),
        deep: ownership(ownership::Bounds { deaths: 1, fences: 2, ..FOLDER_TRANSFERS }, 11_963_464),
    },
    Entry {
        name: "publishes",
        invariants: &[
            SharedIsCurrent,
            NoLostUpdate,
            NoWriteSkew,
            NoReadSkew,
            PinAlwaysRetained,
            NoNeedlessRefusal,
        ],
        usual: ownership(PUBLISHES, 556_805),
        deep: ownership(ownership::Bounds { versions: 5, ..PUBLISHES }, 1_987_227),
    },
    Entry {
        name: "dependencies",
        invariants: &[SingleWriter, NoLostUpdate, NoStaleApply, NoWriteSkew, NoNeedlessRefusal],
        usual: ownership(DEPENDENCIES, 14_020),
        deep: ownership(ownership::Bounds { versions: 3, ..DEPENDENCIES }, 30_506),
    },
    Entry {
        name: "hooks",
        invariants: CLAIMING,
        usual: ownership(HOOKS, 224_457),
        deep: ownership(ownership::Bounds { versions: 3, ticks: 3, ..HOOKS }, 6_391_534),
    },
    Entry {
        name: "slow-hooks",
        invariants: CLAIMING,
        usual: ownership(SLOW_HOOKS, 8_674),
        deep: ownership(ownership::Bounds { versions: 2, ..SLOW_HOOKS }, 47_142),
    },
    Entry {
        name: "ties",
        invariants: CLAIMING,
        usual: ownership(TIES, 380_852),
        deep: ownership(TIES_WITH_DEATH, 697_852),
    },
    Entry {
        name: "subagents",
        invariants: CLAIMING,
        usual: ownership(SUBAGENTS, 112_604),
        deep: ownership(ownership::Bounds { ticks: 2, ..SUBAGENTS }, 1_658_381),
    },
    Entry {
        name: "sweeps",
        invariants: &[SingleWriter, NoLostUpdate, NoStaleApply, AlwaysRecoverable],
        usual: ownership(SWEEPS, 530_555),
        deep: ownership(ownership::Bounds { versions: 2, ..SWEEPS }, 1_257_077),
    },
    Entry {
        name: "crashes",
        invariants: &[NoLostAck, OutsideEditKept, AtMostOnce, AlwaysRecoverable],
        usual: crash(CRASHES, 1_889_523),
        deep: crash(crash::Bounds { writes: 3, crashes: 3, ..CRASHES }, 50_968_437),
    },
    Entry {
        name: "readers",
        invariants: &[NoReadSkew, NoPartialPublish, NoLostAck, OutsideEditKept],
        usual: crash(READERS, 1_804_423),
        deep: crash(crash::Bounds { outside_edits: 2, ..READERS }, 32_422_376),
    },
    Entry {
        name: "queue",
        invariants: &[
            AtMostOneTaker,
            NoMisdelivery,
            NoEarlyStart,
            NoSilentRerun,
            NoLostJob,
            NoNeedlessRefusal,
        ],
        usual: queue(QUEUE, 5_433),
        deep: queue(queue::Bounds { jobs: 2, takings: 3, length: 1, ..QUEUE }, 280_975),
    },
    Entry {
        name: "queue-needs",
        invariants: &[AtMostOneTaker, NoEarlyStart, NoSilentRerun, NoLostJob, NoNeedlessRefusal],
        usual: queue(QUEUE_NEEDS, 224_247),
        deep: queue(queue::Bounds { takings: 5, ..QUEUE_NEEDS }, 1_293_759),
    },
    Entry {
        name: "checkouts",
        invariants: &[NoLostUpdate, NoLostAck, OutsideEditKept, EditMergedOnce, CopiesConverge],
        usual: checkouts(CHECKOUTS, 1_050_552),
        deep: checkouts(checkouts::Bounds { commits: 2, ..CHECKOUTS }, 11_177_800),
    },
    Entry {
        name: "stalls",
        invariants: &[
            NoLostUpdate,
            NoLostAck,
            OutsideEditKept,
            EditMergedOnce,
            CopiesConverge,
            NoLateExchange,
        ],
        usual: checkouts(STALLS, 378_358),
        deep: checkouts(checkouts::Bounds { switches: 1, ..STALLS }, 5_087_129),
    },
    Entry {
        name: "tools-alone",
        invariants: &[NoBlindWrite, BuriedLineReturns, NoNeedlessDenial, NoEcho],
        usual: tools(ALONE, 7_489),
        deep: tools(tools::Bounds { writes: 3, ..ALONE }, 152_634),
    },
    Entry {
        name: "tools-person",
        invariants: SHARING,
        usual: tools(PERSON, 76_038),
        deep: tools(PERSON_AT_LENGTH, 379_113),
    },
    Entry {
        name: "tools-unsaved",
        invariants: &[
            NoBlindWrite,
            RemovalNeedsConsent,
            UnsavedIsNotDestroyed,
            NoSecretStored,
            NoNeedlessDenial,
            NoEcho,
        ],
        usual: tools(UNSAVED, 52_155),
        deep: tools(UNSAVED_WITH_PEER, 1_822_413),
    },
    Entry {
        name: "tools-peers",
        invariants: SHARING,
        usual: tools(PEERS, 106_537),
        deep: tools(PEERS_AT_LENGTH, 563_562),
    },
    Entry {
        name: "tools-crowd",
        invariants: SHARING,
        usual: tools(CROWD, 160_035),
        deep: tools(CROWD_AT_LENGTH, 1_086_181),
    },
];

const CLAIMING: &[Invariant] = &[
    SingleWriter,
    NoLostUpdate,
    NoStaleApply,
    NoZombieRevoke,
    NoSilentRevoke,
    NoNeedlessRefusal,
    AlwaysRecoverable,
];

const SHARING: &[Invariant] = &[
    NoBlindWrite,
    NoSilentLoss,
    BuriedLineReturns,
    UndoneWorkIsTold,
    RemovalNeedsConsent,
    NoFalseCredit,
    NoNeedlessDenial,
    NoEcho,
];

/// Each mutant, the model that catches it, and the invariant that it breaks there.
///
/// Some run again in `subagents`, where all agents are kin, to show that kin are not exempt.
pub const MUTANTS: &[(Mutant, &str, Invariant)] = &[
    (Mutant::Without(ClaimExcludesClaim), "fences", SingleWriter),
    (Mutant::Without(ClaimExcludesWrite), "fences", SingleWriter),
    (Mutant::Without(ClaimExcludesWrite), "subagents", SingleWriter),
    (Mutant::Without(FolderCoversFiles), "folders", SingleWriter),
    (Mutant::Without(LeaseExcludesOthers), "hooks", SingleWriter),
    (Mutant::Without(LeaseExcludesOthers), "subagents", SingleWriter),
    (Mutant::Without(OfferNotInsideClaim), "folder-transfers", SingleWriter),
    (Mutant::Without(SharedCompares), "writes", SharedIsCurrent),
    (Mutant::Without(VersionSurvivesDelete), "writes", MonotonicVersion),
    (Mutant::Without(CompareBase), "writes", NoLostUpdate),
    (Mutant::Without(CompareBase), "subagents", NoLostUpdate),
    (Mutant::Without(CompareBase), "checkouts", NoLostUpdate),
    (Mutant::Without(CreateOnlyIfAbsent), "writes", NoLostUpdate),
    (Mutant::Without(ClashRefuses), "writes", NoLostUpdate),
    (Mutant::Without(PartialViewRefuses), "writes", NoLostUpdate),
    (Mutant::Without(BaseOutlivesLease), "hooks", NoLostUpdate),
    (Mutant::Without(JudgedIsCompared), "slow-hooks", NoLostUpdate),
    (Mutant::Without(FenceRefusesView), "fences", NoStaleApply),
    (Mutant::Without(FenceRefusesBlindWrite), "fences", NoStaleApply),
    (Mutant::Without(FloorRefusesView), "sweeps", NoStaleApply),
    (Mutant::Without(GiverIsFenced), "transfers", NoStaleApply),
    (Mutant::Without(SuccessorIsFenced), "transfers", NoStaleApply),
    (Mutant::Without(OnlyPartiesAnswer), "transfers", NoZombieRevoke),
    (Mutant::Without(ReleaseOnlyOwn), "fences", NoZombieRevoke),
    (Mutant::Without(CloseOnlyOwnLease), "hooks", NoZombieRevoke),
    (Mutant::Without(LossIsMailed), "fences", NoSilentRevoke),
    (Mutant::Without(CallSettlesOwnClaims), "fences", NoNeedlessRefusal),
    (Mutant::Without(GateCompares), "fences", NoStaleAdmit),
    (Mutant::Without(GateRespectsClaims), "fences", NoStaleAdmit),
    (Mutant::Without(SnapshotFailsClosed), "publishes", NoReadSkew),
    (Mutant::UncheckedRead, "readers", NoReadSkew),
    (Mutant::Without(PinsHold), "publishes", PinAlwaysRetained),
    (Mutant::Without(IntentIsFinished), "readers", NoPartialPublish),
    (Mutant::Without(DependenciesCompared), "publishes", NoWriteSkew),
    (Mutant::Without(OvertakenWriterIsTold), "crashes", NoLostAck),
    (Mutant::NoFolderSync, "crashes", NoLostAck),
    (Mutant::Without(OutsideEditIsAdopted), "writes", NoLostUpdate),
    (Mutant::Without(LeftoverIsKept), "crashes", OutsideEditKept),
    (Mutant::Without(RequestIsRemembered), "crashes", AtMostOnce),
    (Mutant::Without(ClaimsLapse), "fences", AlwaysRecoverable),
    (Mutant::Without(LeasesLapse), "hooks", AlwaysRecoverable),
    (Mutant::Without(TieSparesAskedClaim), "ties", NoZombieRevoke),
    (Mutant::Without(CallTieSparesTurnTie), "ties", NoZombieRevoke),
    (Mutant::Without(UntieOnlyTied), "ties", NoZombieRevoke),
    (Mutant::Without(UntieOnlyOwn), "ties", NoZombieRevoke),
    (Mutant::Without(TiedClaimEndsQuietly), "ties", NoNeedlessRefusal),
    (Mutant::Without(TieSparesLapsedClaim), "ties", NoNeedlessRefusal),
    (Mutant::Without(OfferEndsTies), "ties", NoNeedlessRefusal),
    (Mutant::Without(ParentClaimAdmits), "subagents", NoNeedlessRefusal),
    (Mutant::Without(ParentFenceRefuses), "subagents", NoStaleApply),
    (Mutant::Without(TreeRespectsClaims), "ties", SingleWriter),
    (Mutant::Without(TreeRespectsLeases), "subagents", SingleWriter),
    (Mutant::Without(LateWriteSettlesOffers), "ties", NoZombieRevoke),
    (Mutant::Without(TrespassIsTold), "ties", NoSilentRevoke),
    (Mutant::Without(BurialIsTold), "ties", NoSilentRevoke),
    (Mutant::Without(MergeBackHasIntent), "ties", NoLostUpdate),
    (Mutant::Without(OnlyPendingIsTaken), "queue", AtMostOneTaker),
    (Mutant::Without(OnlyTakerAsksAgain), "queue", AtMostOneTaker),
    (Mutant::Without(OnlyStuckIsRetried), "queue", AtMostOneTaker),
    (Mutant::Without(TokenFencesReport), "queue", AtMostOneTaker),
    (Mutant::Without(EndIsFinal), "queue", AtMostOneTaker),
    (Mutant::Without(OnlyAddresseeTakes), "queue", NoMisdelivery),
    (Mutant::Without(NeedsComeFirst), "queue-needs", NoEarlyStart),
    (Mutant::Without(StartedJobIsReviewed), "queue", NoSilentRerun),
    (Mutant::Without(CyclesRefused), "queue-needs", NoLostJob),
    (Mutant::Without(TakingsLapse), "queue", NoLostJob),
    (Mutant::Without(OldCopyIsNoEdit), "checkouts", NoLostAck),
    (Mutant::Without(EditKeepsItsBase), "checkouts", NoLostAck),
    (Mutant::Without(DisplacedOldCopyIsNoEdit), "checkouts", NoLostAck),
    (Mutant::EditHidesSwitch, "checkouts", NoLostAck),
    (Mutant::EarlierSwapIsProof, "checkouts", NoLostAck),
    (Mutant::Without(LandingIsNoted), "checkouts", EditMergedOnce),
    (Mutant::Without(ClashOfCopyIsTold), "checkouts", EditMergedOnce),
    (Mutant::ProofIsTidiedAway, "checkouts", EditMergedOnce),
    (Mutant::DisarmAfterRead, "stalls", EditMergedOnce),
    (Mutant::Without(OutsideEditIsAdopted), "checkouts", CopiesConverge),
    (Mutant::SwapBeforeRecord, "stalls", NoLateExchange),
    (Mutant::NoConfirm, "stalls", NoLateExchange),
    (Mutant::NoDisarm, "stalls", NoLateExchange),
    (Mutant::Without(CreditIsNotKnowledge), "tools-person", NoBlindWrite),
    (Mutant::Without(UnseenIsStale), "tools-peers", NoBlindWrite),
    (Mutant::Without(PartIsNotWhole), "tools-alone", NoBlindWrite),
    (Mutant::Without(UnreadIsNotRewritten), "tools-peers", NoBlindWrite),
    (Mutant::Without(MentionIsKept), "tools-person", NoBlindWrite),
    (Mutant::Without(OldDraftRefuses), "tools-person", NoBlindWrite),
    (Mutant::Without(CreditClashRefuses), "tools-person", NoBlindWrite),
    (Mutant::Without(UnreadIsSpared), "tools-person", NoBlindWrite),
    (Mutant::Without(UnseenLossIsTold), "tools-person", NoSilentLoss),
    (Mutant::Without(DroppedCreditIsTold), "tools-person", NoSilentLoss),
    (Mutant::Without(ChangeIsSaved), "tools-person", NoSilentLoss),
    (Mutant::Without(BuriedIsPutBack), "tools-peers", BuriedLineReturns),
    (Mutant::Without(UndoneOwnWorkIsTold), "tools-person", UndoneWorkIsTold),
    (Mutant::Without(UncertainIsSpared), "tools-peers", RemovalNeedsConsent),
    (Mutant::Without(DiscardSparesOthers), "tools-peers", RemovalNeedsConsent),
    (Mutant::Without(DeleteSparesPeers), "tools-peers", RemovalNeedsConsent),
    (Mutant::Without(RemovalDenialStands), "tools-person", RemovalNeedsConsent),
    (Mutant::Without(DoubtStopsRemoval), "tools-unsaved", UnsavedIsNotDestroyed),
    (Mutant::Without(UnsavedIsSpared), "tools-unsaved", UnsavedIsNotDestroyed),
    (Mutant::Without(SecretIsWithheld), "tools-unsaved", NoSecretStored),
    (Mutant::Without(OverlapIsUncertain), "tools-peers", NoFalseCredit),
    (Mutant::Without(LeaseCreditsOnlyItsText), "tools-peers", NoFalseCredit),
    (Mutant::Without(OwnFormattingYields), "tools-alone", NoNeedlessDenial),
    (Mutant::Without(SpelledChangeYields), "tools-alone", NoNeedlessDenial),
    (Mutant::Without(NoChangePasses), "tools-alone", NoNeedlessDenial),
    (Mutant::Without(LapsedAlonePasses), "tools-alone", NoNeedlessDenial),
    (Mutant::Without(CommittedPasses), "tools-alone", NoNeedlessDenial),
    (Mutant::Without(RebuildablePasses), "tools-unsaved", NoNeedlessDenial),
    (Mutant::Without(ConsentPasses), "tools-unsaved", NoNeedlessDenial),
    (Mutant::Without(OwnWorkIsNoNews), "tools-alone", NoEcho),
];

pub fn named(name: &str) -> Option<&'static Entry> {
    MODELS.iter().find(|entry| entry.name == name)
}
