package protocol

// AccountHeader names the member that a Cloud gateway has let into a team's VM. It only narrows the caller.
const AccountHeader = "X-Acpmux-Account"
