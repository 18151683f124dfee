/** Why a module is in its state, or why something failed. docs/states.md explains each, and programs rely on them. */
// prettier-ignore
export type Reason =
  // A module that is Ready, Pending, Held, Drifted or AwaitingApproval.
  | "AsDeclared" | "Released" | "Changes" | "Releasing" | "RestartOwed" | "SecretDue" | "Groundwork"
  | "Interrupted" | "Rebooting" | "Found" | "Drift" | "Contested" | "Reload" | "Restart" | "Cutover"
  | "UndeclaredReader"
  // Blocked.
  | "NeedsModule" | "MissingModule" | "MissingValue" | "TemplateFailed" | "InvalidValue" | "Conflict"
  | "Unparsable" | "EditRefused" | "Shadowed" | "Generated" | "UnsafeLink" | "NoProc" | "Unmanageable"
  | "NotAFolder" | "NotEmpty" | "MissingFile" | "InputDrifted" | "UnitNotFound" | "UnitMasked" | "CannotMask" | "StoppedAlong"
  | "CannotRestart" | "StatusUnknown" | "SystemdUnavailable" | "DockerUnavailable" | "FlagClash"
  | "SettingRefused" | "EnvFileMissing" | "EnvFileInvalid" | "OriginalGone" | "OriginalClashes"
  | "StorageChanged" | "ContainerGone" | "Mounted" | "ComposeTwin" | "RegistryUntrusted"
  | "RegistryUnresolved" | "RegistryUnreachable" | "RegistryLoginRefused" | "ImageNotFound" | "PullFailed"
  | "PackagesUnavailable" | "VirtualPackage" | "PackageConflict" | "UnknownPackageManager"
  | "UnknownBootLoader" | "UnknownAccount" | "KeysUnreadable" | "StrictModes" | "PrimaryGroup" | "NoHome"
  | "UnknownSysctl" | "MissingIssuer" | "UnknownIssuer" | "IssuerCycle" | "MissingCA" | "MissingSecret"
  | "SecretTypeChanged" | "UnknownDocker" | "ToolMissing"
  // Failed.
  | "ValidateFailed" | "HealthFailed" | "NotRunning" | "CrashLoop" | "UnitFailed" | "CommandFailed"
  | "ReloadFailed" | "DaemonReloadFailed" | "RebootFailed" | "WriteFailed" | "AttributesLost"
  | "MachineChanged" | "NameTaken" | "DockerRefused" | "DockerConflict" | "SettingUnsupported"
  | "RestoreFailed" | "LeftRunning" | "PackagesFailed" | "AccountFailed" | "BootLoaderFailed"
  | "SysctlRefused" | "NotAsSet" | "ArgumentsIgnored" | "NoSystem" | "StartFailed" | "StopFailed"
  | "DownloadFailed" | "ChecksumMismatch" | "ArchiveRefused" | "CheckoutFailed" | "UnknownRef"
  | "RestartFailed" | "Unhealthy"
  // In a fleet.
  | "Changed" | "NotAllowed" | "RenderFailed" | "Blocked" | "AwaitingFacts"
  // Lightfoot's own errors.
  | "Locked" | "NoFlock" | "StateUnusable" | "BadInput" | "CannotListen" | "Unreachable" | "NoCredentials"
  | "BadAnswer" | "ApiError" | "NotInstalled" | "NotEstablished" | "NoToken" | "TooLarge" | "BadRevision"
  | "BadOrders" | "NewerStatus" | "BadSecret" | "BadKey" | "MachineGone" | "SystemError" | "Bug";

/** What stands in a module's way. The message names the cause, and holds no secret. */
export interface Obstacle {
  reason: Reason;
  message: string;
}
