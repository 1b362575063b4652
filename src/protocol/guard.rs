//! Names for the checks that carry an invariant, so that the model can show each one matters.

macro_rules! guards {
    ($($guard:ident,)*) => {
        /// One check of the protocol. Only the model's build can switch one off.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Guard {
            $($guard,)*
        }

        #[cfg(writefence_mutants)]
        impl Guard {
            pub const ALL: &[Self] = &[$(Self::$guard,)*];
        }
    };
}

guards! {
    OnlyPendingIsTaken,
    OnlyAddresseeTakes,
    OnlyTakerAsksAgain,
    OnlyStuckIsRetried,
    TokenFencesReport,
    EndIsFinal,
    StartedJobIsReviewed,
    NeedsComeFirst,
    CyclesRefused,
    TakingsLapse,
    ClaimExcludesClaim,
    ClaimExcludesWrite,
    FolderCoversFiles,
    LeaseExcludesOthers,
    OfferNotInsideClaim,
    SharedCompares,
    VersionSurvivesDelete,
    CompareBase,
    CreateOnlyIfAbsent,
    ClashRefuses,
    PartialViewRefuses,
    BaseOutlivesLease,
    FenceRefusesView,
    FenceRefusesBlindWrite,
    FloorRefusesView,
    GiverIsFenced,
    SuccessorIsFenced,
    OnlyPartiesAnswer,
    ReleaseOnlyOwn,
    CloseOnlyOwnLease,
    LossIsMailed,
    CallSettlesOwnClaims,
    GateCompares,
    GateRespectsClaims,
    SnapshotFailsClosed,
    PinsHold,
    IntentIsFinished,
    DependenciesCompared,
    OutsideEditIsAdopted,
    OvertakenWriterIsTold,
    LeftoverIsKept,
    RequestIsRemembered,
    ClaimsLapse,
    LeasesLapse,
    TieSparesAskedClaim,
    CallTieSparesTurnTie,
    UntieOnlyTied,
    UntieOnlyOwn,
    TiedClaimEndsQuietly,
    TieSparesLapsedClaim,
    OfferEndsTies,
    ParentClaimAdmits,
    ParentFenceRefuses,
    TreeRespectsClaims,
    TreeRespectsLeases,
    LateWriteSettlesOffers,
    TrespassIsTold,
    BurialIsTold,
    MergeBackHasIntent,
    LandingIsNoted,
    OldCopyIsNoEdit,
    EditKeepsItsBase,
    ClashOfCopyIsTold,
    DisplacedOldCopyIsNoEdit,
}
