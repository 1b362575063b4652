//! The models that are checked, and the mutants that each must catch.

use protocol::Guard;
use protocol::Guard::*;

use crate::Invariant;
use crate::Invariant::*;
use crate::checking::Checkable;
use crate::disk::{self, Disk, Feature as D};
use crate::git::{self, Git};
use crate::ownership::Feature::*;
use crate::ownership::{self, Ownership};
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
    Disk(disk::Bounds),
    Queue(queue::Bounds),
    Tools(tools::Bounds),
    Git(git::Bounds),
}

impl Size {
    pub fn bounds(&self) -> String {
        match self.bounds {
            Bounds::Ownership(bounds) => bounds.to_string(),
            Bounds::Disk(bounds) => bounds.to_string(),
            Bounds::Queue(bounds) => bounds.to_string(),
            Bounds::Tools(bounds) => bounds.to_string(),
            Bounds::Git(bounds) => bounds.to_string(),
        }
    }

    pub fn model(
        &self,
        invariants: &'static [Invariant],
        switched_off: Option<Guard>,
    ) -> Box<dyn Checkable> {
        match self.bounds {
            Bounds::Disk(bounds) => Box::new(Disk::new(bounds, invariants, switched_off)),
            Bounds::Ownership(bounds) => Box::new(Ownership::new(bounds, invariants, switched_off)),
            Bounds::Queue(bounds) => Box::new(JobQueue::new(bounds, invariants, switched_off)),
            Bounds::Tools(bounds) => Box::new(Tools::new(bounds, invariants, switched_off)),
            Bounds::Git(bounds) => Box::new(Git::new(bounds, invariants, switched_off)),
        }
    }
}

const fn ownership(bounds: ownership::Bounds, states: usize) -> Size {
    Size { bounds: Bounds::Ownership(bounds), states }
}

const fn disk(bounds: disk::Bounds, states: usize) -> Size {
    Size { bounds: Bounds::Disk(bounds), states }
}

const fn queue(bounds: queue::Bounds, states: usize) -> Size {
    Size { bounds: Bounds::Queue(bounds), states }
}

const fn tools(bounds: tools::Bounds, states: usize) -> Size {
    Size { bounds: Bounds::Tools(bounds), states }
}

const fn git(writes: u8, states: usize) -> Size {
    Size { bounds: Bounds::Git(git::Bounds { writes }), states }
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

/// Five leases make a dead letter, and the others follow its retry.
const QUEUE: queue::Bounds = queue::Bounds {
    workers: 4,
    jobs: 1,
    attempts: 7,
    length: 2,
    features: &[AnyReport, Consume, Readdress, Delay, Death],
};
const QUEUE_NEEDS: queue::Bounds =
    queue::Bounds { workers: 2, jobs: 3, attempts: 3, length: 1, features: &[Needs, Death] };

const CRASHES: disk::Bounds = disk::Bounds {
    files: 1,
    writes: 2,
    crashes: 2,
    outside_edits: 1,
    switches: 0,
    stalls: 0,
    features: &[D::Delete, D::RequestIds, D::PowerCut, D::OpenFile, D::Save],
};
const APPENDS: disk::Bounds = disk::Bounds {
    writes: 1,
    outside_edits: 2,
    features: &[D::Append, D::RequestIds, D::PowerCut, D::OpenFile],
    ..CRASHES
};
const IN_PLACE: disk::Bounds =
    disk::Bounds { features: &[D::InPlace, D::Delete, D::RequestIds, D::Save], ..CRASHES };
const READERS: disk::Bounds = disk::Bounds {
    files: 2,
    writes: 1,
    crashes: 1,
    features: &[D::Reader, D::PowerCut, D::Save],
    ..CRASHES
};
const OVERLAPS: disk::Bounds =
    disk::Bounds { features: &[D::Overlap, D::Reader, D::PowerCut, D::Save], ..CRASHES };
const OVERLAPS_AT_LENGTH: disk::Bounds = disk::Bounds {
    features: &[D::Overlap, D::RequestIds, D::PowerCut, D::OpenFile, D::Save, D::SlowTidying],
    ..OVERLAPS
};
const CHECKOUTS: disk::Bounds = disk::Bounds {
    writes: 1,
    crashes: 1,
    switches: 1,
    features: &[D::Shared, D::Save, D::SlowTidying],
    ..CRASHES
};
const SHARED_APPENDS: disk::Bounds = disk::Bounds {
    switches: 0,
    features: &[D::Shared, D::Append, D::OpenFile, D::PowerCut],
    ..CHECKOUTS
};
const STALLS: disk::Bounds =
    disk::Bounds { crashes: 0, stalls: 1, features: &[D::Save, D::SlowTidying], ..CRASHES };
const IN_PLACE_STALLS: disk::Bounds =
    disk::Bounds { outside_edits: 0, features: &[D::InPlace, D::Delete], ..STALLS };
const APPEND_STALLS: disk::Bounds =
    disk::Bounds { writes: 1, features: &[D::Append, D::OpenFile], ..STALLS };
const SHARED_STALLS: disk::Bounds =
    disk::Bounds { writes: 1, outside_edits: 0, features: &[D::Shared, D::Save], ..STALLS };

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
const CLOCKS: ownership::Bounds = ownership::Bounds {
    agents: 2,
    ticks: 2,
    deaths: 0,
    features: &[Reacquire, ownership::Feature::ClockSetBack],
    ..FENCES
};
const FOLDERS: ownership::Bounds = ownership::Bounds {
    agents: 2,
    files: 2,
    claimable: &[0, 1, 2],
    ticks: 1,
    fences: 1,
    features: &[Reacquire, OneClaim],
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
const AUTO_CLAIMS: ownership::Bounds = ownership::Bounds {
    agents: 2,
    claimable: &[0],
    ticks: 1,
    fences: 1,
    features: &[AutoClaims, Hooks, Commands, RemoveFolder, Reacquire, Transfer, Force],
    ..PLAIN
};
/// Death and open writes together are too many states, so one takes the place of the other.
const AUTO_CLAIMS_WITH_DEATH: ownership::Bounds = ownership::Bounds {
    deaths: 1,
    features: &[AutoClaims, Commands, RemoveFolder, Reacquire, Transfer, Force],
    ..AUTO_CLAIMS
};
const SUBAGENTS: ownership::Bounds = ownership::Bounds {
    claimable: &[2],
    ticks: 1,
    fences: 1,
    features: &[Subagents, AutoClaims, Hooks, Append, Commands, RemoveFolder],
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
        name: "clocks",
        invariants: &[SingleWriter, NoStaleApply, NoNeedlessRefusal],
        usual: ownership(CLOCKS, 9_912),
        deep: ownership(ownership::Bounds { agents: 3, ..CLOCKS }, 220_275),
    },
    Entry {
        name: "folders",
        invariants: CLAIMING,
        usual: ownership(FOLDERS, 343_816),
        deep: ownership(ownership::Bounds { versions: 2, ..FOLDERS }, 987_596),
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
        name: "auto-claims",
        invariants: CLAIMING,
        usual: ownership(AUTO_CLAIMS, 380_852),
        deep: ownership(AUTO_CLAIMS_WITH_DEATH, 697_852),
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
        invariants: SURVIVING,
        usual: disk(CRASHES, 155_135),
        deep: disk(disk::Bounds { outside_edits: 2, ..CRASHES }, 3_935_092),
    },
    Entry {
        name: "appends",
        invariants: SURVIVING,
        usual: disk(APPENDS, 201_305),
        deep: disk(disk::Bounds { writes: 2, ..APPENDS }, 7_035_620),
    },
    Entry {
        name: "in-place",
        invariants: &[NoLostAck, AtMostOnce, AlwaysRecoverable],
        usual: disk(IN_PLACE, 31_406),
        deep: disk(disk::Bounds { outside_edits: 2, ..IN_PLACE }, 160_723),
    },
    Entry {
        name: "readers",
        invariants: &[NoReadSkew, NoPartialPublish, NoLostAck, OutsideEditKept, AlwaysRecoverable],
        usual: disk(READERS, 150_251),
        deep: disk(disk::Bounds { crashes: 2, ..READERS }, 1_008_147),
    },
    Entry {
        name: "overlaps",
        invariants: &[NoLostAck, MonotonicVersion, OutsideEditKept],
        usual: disk(OVERLAPS, 512_386),
        deep: disk(OVERLAPS_AT_LENGTH, 1_850_853),
    },
    Entry {
        name: "checkouts",
        invariants: &[NoLostAck, OutsideEditKept, EditMergedOnce, CopiesConverge],
        usual: disk(CHECKOUTS, 1_229_950),
        deep: disk(disk::Bounds { outside_edits: 2, switches: 0, ..CHECKOUTS }, 1_251_115),
    },
    Entry {
        name: "shared-appends",
        invariants: &[NoLostAck, OutsideEditKept, EditMergedOnce],
        usual: disk(SHARED_APPENDS, 49_131),
        deep: disk(disk::Bounds { outside_edits: 2, ..SHARED_APPENDS }, 885_263),
    },
    Entry {
        name: "stalls",
        invariants: &[NoLostAck, OutsideEditKept, NoLateExchange, AlwaysRecoverable],
        usual: disk(STALLS, 2_318_641),
        deep: disk(STALLS, 2_318_641),
    },
    Entry {
        name: "shared-stalls",
        invariants: &[NoLostAck, NoLateExchange],
        usual: disk(SHARED_STALLS, 108_294),
        deep: disk(disk::Bounds { outside_edits: 1, ..SHARED_STALLS }, 7_599_806),
    },
    Entry {
        name: "in-place-stalls",
        invariants: &[NoLostAck],
        usual: disk(IN_PLACE_STALLS, 22_547),
        deep: disk(IN_PLACE_STALLS, 22_547),
    },
    Entry {
        name: "append-stalls",
        invariants: &[NoLostAck, EditMergedOnce],
        usual: disk(APPEND_STALLS, 690_551),
        deep: disk(APPEND_STALLS, 690_551),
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
        deep: queue(queue::Bounds { jobs: 2, attempts: 3, length: 1, ..QUEUE }, 283_099),
    },
    Entry {
        name: "queue-needs",
        invariants: &[AtMostOneTaker, NoEarlyStart, NoSilentRerun, NoLostJob, NoNeedlessRefusal],
        usual: queue(QUEUE_NEEDS, 224_247),
        deep: queue(queue::Bounds { attempts: 5, ..QUEUE_NEEDS }, 1_293_759),
    },
    Entry {
        name: "tools-alone",
        invariants: &[NoBlindWrite, BuriedLineReturns, NoNeedlessDenial, NoEcho],
        usual: tools(ALONE, 7_489),
        deep: tools(tools::Bounds { writes: 3, ..ALONE }, 153_072),
    },
    Entry {
        name: "tools-person",
        invariants: SHARING,
        usual: tools(PERSON, 76_160),
        deep: tools(PERSON_AT_LENGTH, 379_844),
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
        usual: tools(UNSAVED, 52_243),
        deep: tools(UNSAVED_WITH_PEER, 1_824_103),
    },
    Entry {
        name: "tools-peers",
        invariants: SHARING,
        usual: tools(PEERS, 106_581),
        deep: tools(PEERS_AT_LENGTH, 563_862),
    },
    Entry {
        name: "tools-crowd",
        invariants: SHARING,
        usual: tools(CROWD, 160_359),
        deep: tools(CROWD_AT_LENGTH, 1_086_839),
    },
    Entry {
        name: "git",
        invariants: &[PeerWorkIsSpared, SeparationIsExact, NoNeedlessDenial],
        usual: git(3, 81_321),
        deep: git(12, 640_698),
    },
];

const SURVIVING: &[Invariant] = &[NoLostAck, OutsideEditKept, AtMostOnce, AlwaysRecoverable];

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

/// Each guard, the model that notices when it is switched off, and the invariant that it breaks there.
///
/// Some run again in `subagents`, where all agents are kin, to show that kin are not exempt.
pub const MUTANTS: &[(Guard, &str, Invariant)] = &[
    (ClaimExcludesClaim, "fences", SingleWriter),
    (ClaimExcludesWrite, "fences", SingleWriter),
    (ClaimExcludesWrite, "subagents", SingleWriter),
    (UnloadedRefuses, "fences", SingleWriter),
    (FolderCoversFiles, "folders", SingleWriter),
    (LeaseExcludesOthers, "hooks", SingleWriter),
    (LeaseExcludesOthers, "subagents", SingleWriter),
    (OfferNotInsideClaim, "folder-transfers", SingleWriter),
    (SharedCompares, "writes", SharedIsCurrent),
    (VersionSurvivesDelete, "writes", MonotonicVersion),
    (CompareBase, "writes", NoLostUpdate),
    (CompareBase, "subagents", NoLostUpdate),
    (CreateOnlyIfAbsent, "writes", NoLostUpdate),
    (ClashRefuses, "writes", NoLostUpdate),
    (PartialViewRefuses, "writes", NoLostUpdate),
    (BaseOutlivesLease, "hooks", NoLostUpdate),
    (JudgedIsCompared, "slow-hooks", NoLostUpdate),
    (FenceRefusesView, "fences", NoStaleApply),
    (FenceRefusesBlindWrite, "fences", NoStaleApply),
    (FloorRefusesView, "sweeps", NoStaleApply),
    (GiverIsFenced, "transfers", NoStaleApply),
    (SuccessorIsFenced, "transfers", NoStaleApply),
    (OnlyPartiesAnswer, "transfers", NoZombieRevoke),
    (OneClaimIsOwn, "folders", NoZombieRevoke),
    (ReleaseOnlyOwn, "fences", NoZombieRevoke),
    (CloseOnlyOwnLease, "hooks", NoZombieRevoke),
    (LossIsTold, "fences", NoSilentRevoke),
    (DeadlinesFollowClock, "clocks", NoNeedlessRefusal),
    (CallExpiresOwnClaims, "fences", NoNeedlessRefusal),
    (GateCompares, "fences", NoStaleAdmit),
    (GateRespectsClaims, "fences", NoStaleAdmit),
    (SnapshotFailsClosed, "publishes", NoReadSkew),
    (ReadIsCompared, "readers", NoReadSkew),
    (PinsHold, "publishes", PinAlwaysRetained),
    (IntentIsFinished, "readers", NoPartialPublish),
    (DependenciesCompared, "publishes", NoWriteSkew),
    (OvertakenWriterIsTold, "crashes", NoLostAck),
    (UnfencedStepIsLatched, "in-place-stalls", NoLostAck),
    (FolderIsSynced, "crashes", NoLostAck),
    (FlaggedSwapIsSynced, "overlaps", NoLostAck),
    (AnswerIsSynced, "overlaps", MonotonicVersion),
    (OutsideEditIsAdopted, "writes", NoLostUpdate),
    (LateEditIsKept, "crashes", OutsideEditKept),
    (DisplacedVersionIsSaved, "crashes", OutsideEditKept),
    (TornWriteIsFinished, "in-place", NoLostAck),
    (AppendIsNotRepeated, "appends", AtMostOnce),
    (UndoneSwapHasNewBase, "crashes", AtMostOnce),
    (RequestIsRemembered, "crashes", AtMostOnce),
    (ClaimsLapse, "fences", AlwaysRecoverable),
    (LeasesLapse, "hooks", AlwaysRecoverable),
    (AutoSparesAskedClaim, "auto-claims", NoZombieRevoke),
    (CallClaimSparesTurnClaim, "auto-claims", NoZombieRevoke),
    (AutoEndsOnlyAuto, "auto-claims", NoZombieRevoke),
    (AutoEndsOnlyOwn, "auto-claims", NoZombieRevoke),
    (AutoClaimEndsQuietly, "auto-claims", NoNeedlessRefusal),
    (AutoSparesLapsedClaim, "auto-claims", NoNeedlessRefusal),
    (OfferEndsAutoClaims, "auto-claims", NoNeedlessRefusal),
    (ParentClaimAdmits, "subagents", NoNeedlessRefusal),
    (ParentFenceRefuses, "subagents", NoStaleApply),
    (TreeRespectsClaims, "auto-claims", SingleWriter),
    (TreeRespectsLeases, "subagents", SingleWriter),
    (LateWriteExpiresOffers, "auto-claims", NoZombieRevoke),
    (TrespassIsTold, "auto-claims", NoSilentRevoke),
    (BurialIsTold, "auto-claims", NoSilentRevoke),
    (MergeBackHasIntent, "auto-claims", NoLostUpdate),
    (OnlyPendingIsTaken, "queue", AtMostOneTaker),
    (OnlyOrphanIsReopened, "queue", AtMostOneTaker),
    (OnlyTakerAsksAgain, "queue", AtMostOneTaker),
    (OnlyStuckIsRetried, "queue", AtMostOneTaker),
    (TokenFencesReport, "queue", AtMostOneTaker),
    (EndIsFinal, "queue", AtMostOneTaker),
    (OnlyAddresseeTakes, "queue", NoMisdelivery),
    (NeedsComeFirst, "queue-needs", NoEarlyStart),
    (StartedJobIsReviewed, "queue", NoSilentRerun),
    (CyclesRefused, "queue-needs", NoLostJob),
    (JobLeasesLapse, "queue", NoLostJob),
    (OldCopyIsNoEdit, "checkouts", NoLostAck),
    (EditKeepsItsBase, "checkouts", NoLostAck),
    (DisplacedOldCopyIsNoEdit, "checkouts", NoLostAck),
    (SwitchIsBaseOfEdit, "checkouts", NoLostAck),
    (ProofHasItsNonce, "checkouts", NoLostAck),
    (UpdateIsNoted, "checkouts", EditMergedOnce),
    (ClashOfCopyIsTold, "checkouts", EditMergedOnce),
    (ProofIsKept, "checkouts", EditMergedOnce),
    (OutsideEditIsAdopted, "checkouts", CopiesConverge),
    (RecordPrecedesSwap, "stalls", NoLateExchange),
    (LockIsConfirmed, "stalls", NoLateExchange),
    (StagedFileIsFenced, "stalls", NoLateExchange),
    (CreditIsNotKnowledge, "tools-person", NoBlindWrite),
    (UnseenIsStale, "tools-peers", NoBlindWrite),
    (PartIsNotWhole, "tools-alone", NoBlindWrite),
    (UnreadIsNotRewritten, "tools-peers", NoBlindWrite),
    (MentionIsKept, "tools-person", NoBlindWrite),
    (OldDraftRefuses, "tools-person", NoBlindWrite),
    (CreditClashRefuses, "tools-person", NoBlindWrite),
    (UnreadIsSpared, "tools-person", NoBlindWrite),
    (UnseenLossIsTold, "tools-person", NoSilentLoss),
    (DroppedCreditIsTold, "tools-person", NoSilentLoss),
    (ChangeIsSaved, "tools-person", NoSilentLoss),
    (BuriedIsPutBack, "tools-peers", BuriedLineReturns),
    (UndoneOwnWorkIsTold, "tools-person", UndoneWorkIsTold),
    (UncertainIsSpared, "tools-peers", RemovalNeedsConsent),
    (DiscardSparesOthers, "tools-peers", RemovalNeedsConsent),
    (DeleteSparesPeers, "tools-peers", RemovalNeedsConsent),
    (RemovalDenialStands, "tools-person", RemovalNeedsConsent),
    (DoubtStopsRemoval, "tools-unsaved", UnsavedIsNotDestroyed),
    (UnsavedIsSpared, "tools-unsaved", UnsavedIsNotDestroyed),
    (SecretIsWithheld, "tools-unsaved", NoSecretStored),
    (OverlapIsUncertain, "tools-peers", NoFalseCredit),
    (LeaseCreditsOnlyItsText, "tools-peers", NoFalseCredit),
    (OwnFormattingYields, "tools-alone", NoNeedlessDenial),
    (SpelledChangeYields, "tools-alone", NoNeedlessDenial),
    (NoChangePasses, "tools-alone", NoNeedlessDenial),
    (LapsedAlonePasses, "tools-alone", NoNeedlessDenial),
    (CommittedPasses, "tools-alone", NoNeedlessDenial),
    (RebuildablePasses, "tools-unsaved", NoNeedlessDenial),
    (ConsentPasses, "tools-unsaved", NoNeedlessDenial),
    (OwnWorkIsNoNews, "tools-alone", NoEcho),
    (CommitNeedsItsBase, "git", SeparationIsExact),
    (UndoSparesDependents, "git", SeparationIsExact),
    (ContestedIsNotSeparated, "git", SeparationIsExact),
    (CommitSparesPeers, "git", PeerWorkIsSpared),
    (IndexSparesPeers, "git", PeerWorkIsSpared),
    (HistorySparesPeers, "git", PeerWorkIsSpared),
    (TreeSparesPeers, "git", PeerWorkIsSpared),
    (BranchIsOwn, "git", PeerWorkIsSpared),
    (StashIsOwn, "git", PeerWorkIsSpared),
    (WritesStayInWorktree, "git", PeerWorkIsSpared),
    (PersonsWorkIsCommitted, "git", NoNeedlessDenial),
];

pub fn named(name: &str) -> Option<&'static Entry> {
    MODELS.iter().find(|entry| entry.name == name)
}
