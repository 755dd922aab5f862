// Command rackvane-kube keeps Kubernetes and a collector told of each other. It is a
// binary of its own so that rackvane, which runs on every node, links nothing of Kubernetes.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/cmd/internal/adapter"
	"github.com/rackvane/rackvane/cmd/internal/kube"
	"github.com/rackvane/rackvane/cmd/internal/release"
	"github.com/rackvane/rackvane/cmd/internal/settings"
	"github.com/rackvane/rackvane/internal/text"
)

// version is stamped by the Makefile.
var version string

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	if err := command().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "rackvane-kube:", text.Clean(err.Error()))
		os.Exit(1)
	}
}

type options struct {
	*settings.Connection
	kubeconfig, context string

	adapter adapter.Config
	cluster kube.Config
	export  api.ExportNFD
}

func command() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rackvane-kube",
		Short: "Label Kubernetes' nodes from the fabric, report pods' GPUs, and taint unfit nodes",
		Long: `Keep each Node's topology labels and its FabricHealthy condition current, and tell the
server which GPUs pods have requested, until stopped. A node that has had a critical
finding of its own, or has been in maintenance, for 15 seconds is tainted until it has
been fit for as long. Without --taint that is only logged.`,
		Example:       "  rackvane-kube --config client.yaml --kubeconfig ~/.kube/config --taint",
		Args:          cobra.NoArgs,
		Version:       release.Version(version),
		SilenceUsage:  true,
		SilenceErrors: true,
	}

	o, flags := &options{Connection: settings.AddConnection(cmd)}, cmd.Flags()
	o.Flag("log-level", "log.level", "debug, info, warn or error")
	o.adapter.AddFlags(flags, "kubernetes")
	flags.BoolVar(&o.adapter.Act, "taint", false, "taint unfit nodes, until they are fit again")
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "the `file` that says how to reach Kubernetes (default: as for kubectl, or the pod's service account)")
	flags.StringVar(&o.context, "context", "", "use the kubeconfig's context of this `name`")
	flags.StringVar(&o.export.Network, "network", "", "the `name` of the network that the labels go by (default: the compute network)")
	flags.StringSliceVar(&o.cluster.GPUResources, "gpu-resources", []string{"nvidia.com/gpu", "amd.com/gpu"}, "the `names` under which pods request whole GPUs")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context(), cmd.ErrOrStderr()) }
	return cmd
}

func (o *options) run(ctx context.Context, stderr io.Writer) error {
	var logging settings.Logging
	if err := errors.Join(o.adapter.CheckFlags(), o.Load(&logging)); err != nil {
		return err
	}
	log, err := logging.Logger(stderr)
	if err != nil {
		return err
	}
	o.adapter.Log, o.cluster.Log = log, log
	ctx = klog.NewContext(ctx, logr.FromSlogHandler(log.Handler()))

	server, err := o.Dial()
	if err != nil {
		return err
	}
	defer server.Close()

	access, err := o.access()
	if err != nil {
		return err
	}
	cluster, err := kube.New(access, o.cluster)
	if err != nil {
		return err
	}
	defer cluster.Close()

	var following sync.WaitGroup
	defer following.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	following.Go(func() { cluster.Follow(ctx, server, o.export) })
	return adapter.New(server, cluster, o.adapter).Run(ctx)
}

func (o *options) access() (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = o.kubeconfig

	access, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: o.context}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no Kubernetes cluster is named; give --kubeconfig FILE, or run in a pod")
	}
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig: %w", err)
	}
	return access, nil
}
