//! Names for the checks that carry an invariant, so that the model can show each one matters.

/// One check of the protocol. Only a build with the `mutants` feature can switch one off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Guard {
    ClaimExcludesClaim,
    ClaimExcludesWrite,
    FolderCoversFiles,
    CompareBase,
    CreateOnlyIfAbsent,
    ClashRefuses,
    PartialViewRefuses,
    FenceRefusesView,
    FenceRefusesBlindWrite,
    FloorRefusesView,
    ReadClearsOnlyAfterSettling,
    VersionSurvivesDelete,
    ReleaseOnlyOwn,
    LossIsMailed,
    ClaimsLapse,
    GateCompares,
    GateRespectsClaims,
    DependenciesCompared,
    SnapshotExpires,
    PinsHold,
    IntentIsFinished,
    OutsideEditIsAdopted,
    LeftoverIsKept,
    RequestIsRemembered,
}
