// Package offline is what the commands do with an agent's parts while no agent
// runs. It is for this module's commands, and may change in any release.
package offline
