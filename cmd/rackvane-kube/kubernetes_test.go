package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
	"k8s.io/client-go/rest"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/etcd"
)

// The user of the token ours is the manifests' service account.
const tokens = `admin,admin,1,system:masters
ours,system:serviceaccount:rackvane:rackvane-kube,2
`

const kubeconfigText = `{apiVersion: v1, kind: Config, current-context: test,
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}],
users: [{name: test, user: {token: %s}}],
contexts: [{name: test, context: {cluster: test, user: test}}]}`

// A controlPlane is a real kube-apiserver and kube-scheduler, on loopback.
type controlPlane struct {
	t        *testing.T
	dir, url string
	identity rackvane.TLS
	admin    *http.Client

	etcd          *etcd.Server
	killAPIServer func()
}

func startControlPlane(t *testing.T, identity rackvane.TLS) *controlPlane {
	testenv.Program(t, "kube-apiserver")
	p := &controlPlane{t: t, dir: t.TempDir(), identity: identity, etcd: etcd.Start(t, "127.0.0.1", 1, rackvane.TLS{})[0]}
	p.url = "https://" + testenv.FreeAddress(t)

	var err error
	if p.admin, err = rest.HTTPClientFor(p.access("admin")); err != nil {
		t.Fatal(err)
	}

	p.startAPIServer()
	p.start("kube-scheduler", "--kubeconfig", p.kubeconfig("admin"), "--secure-port=0", "--leader-elect=false")
	return p
}

func (p *controlPlane) startAPIServer() {
	p.killAPIServer = p.start("kube-apiserver",
		"--etcd-servers", p.etcd.URL, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port", p.url[strings.LastIndex(p.url, ":")+1:],
		"--tls-cert-file", p.identity.Cert, "--tls-private-key-file", p.identity.Key,
		"--service-account-issuer=test", "--service-account-key-file", p.identity.Cert, "--service-account-signing-key-file", p.identity.Key,
		"--token-auth-file", p.save("tokens.csv", tokens), "--authorization-mode=RBAC", "--service-cluster-ip-range=192.0.2.0/24",
		"--allow-privileged", "--endpoint-reconciler-type=none", "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition")

	testenv.Within(p.t, 2*time.Minute, func() error {
		_, err := p.try(http.MethodGet, "/readyz", "")
		return err
	})
}

func (p *controlPlane) start(program string, args ...string) (kill func()) {
	var log strings.Builder
	cmd := exec.Command(testenv.Program(p.t, program), args...)
	cmd.Stderr = &log
	if err := cmd.Start(); err != nil {
		p.t.Fatal(err)
	}

	kill = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	p.t.Cleanup(func() {
		kill()
		if p.t.Failed() {
			p.t.Logf("%s:\n%s", program, log.String()[max(0, log.Len()-1500):])
		}
	})
	return kill
}

func (p *controlPlane) save(name, content string) string {
	path := filepath.Join(p.dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		p.t.Fatal(err)
	}
	return path
}

func (p *controlPlane) access(token string) *rest.Config {
	return &rest.Config{Host: p.url, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAFile: p.identity.CA}}
}

func (p *controlPlane) kubeconfig(token string) string {
	return p.save(token+".kubeconfig", fmt.Sprintf(kubeconfigText, p.url, p.identity.CA, token))
}

// try makes a request as the administrator. A PATCH is a server-side apply, by force. A warning counts as a failure.
func (p *controlPlane) try(method, path, body string) ([]byte, error) {
	mediaType := "application/yaml"
	if method == http.MethodPatch {
		mediaType, path = "application/apply-patch+yaml", path+"?fieldManager=person&force=true"
	}
	request, err := http.NewRequestWithContext(p.t.Context(), method, p.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", mediaType)

	response, err := p.admin.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()

	content, err := io.ReadAll(response.Body)
	if warning := response.Header.Get("Warning"); response.StatusCode >= 300 || warning != "" {
		return nil, fmt.Errorf("%s %s: %s %s %s", method, path, response.Status, warning, content)
	}
	return content, err
}

func (p *controlPlane) must(method, path, body string) []byte {
	p.t.Helper()
	content, err := p.try(method, path, body)
	if err != nil {
		p.t.Fatal(err)
	}
	return content
}

// An object has what the test looks at, of any kind.
type object struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string
	Metadata   struct {
		Name, Namespace     string
		Labels, Annotations map[string]string
	}
	Spec struct {
		NodeName string `yaml:"nodeName"`
		Taints   []struct{ Key, Value, Effect string }
	}
	Status struct {
		Conditions []struct{ Type, Status, Reason, Message string }
	}
}

func (p *controlPlane) get(path string) (o object) {
	p.t.Helper()
	if err := yaml.Unmarshal(p.must(http.MethodGet, path, ""), &o); err != nil {
		p.t.Fatal(err)
	}
	return o
}

// install creates the objects of a shipped manifest.
func (p *controlPlane) install(manifest string) {
	content, err := os.ReadFile(testenv.Repo("packaging", "kubernetes", manifest))
	if err != nil {
		p.t.Fatal(err)
	}

	for document := range strings.SplitSeq(string(content), "\n---\n") {
		var o object
		if err := yaml.Unmarshal([]byte(document), &o); err != nil {
			p.t.Fatalf("%s: %v", manifest, err)
		}

		path := "/apis/" + o.APIVersion
		if o.APIVersion == "v1" {
			path = "/api/v1"
		}
		if o.Metadata.Namespace != "" {
			path += "/namespaces/" + o.Metadata.Namespace
		}
		p.must(http.MethodPost, path+"/"+strings.ToLower(o.Kind)+"s", document)
	}
}

// addNode makes a node with eight GPUs, and with a label and a condition of somebody else's.
func (p *controlPlane) addNode(name string) error {
	_, err := p.try(http.MethodPost, "/api/v1/nodes", fmt.Sprintf(`{"apiVersion": "v1", "kind": "Node",
		"metadata": {"name": %q, "labels": {"team": "blue", "kubernetes.io/hostname": %[1]q}},
		"status": {"allocatable": {"cpu": "64", "pods": "110", "nvidia.com/gpu": "8"}, "conditions": [{"type": "Ready", "status": "True"}]}}`, name))
	return err
}

func (p *controlPlane) changeNode(name, metadata, spec string) {
	p.must(http.MethodPatch, "/api/v1/nodes/"+name, fmt.Sprintf("apiVersion: v1\nkind: Node\nmetadata: {name: %s, %s}\nspec: {%s}", name, metadata, spec))
}

const podsPath = "/api/v1/namespaces/default/pods"

// addPod makes a pod of the job train, with more of its spec.
func (p *controlPlane) addPod(name string, gpus int, spec string) {
	p.must(http.MethodPost, podsPath, fmt.Sprintf(`apiVersion: v1
kind: Pod
metadata: {name: %s, labels: {job: train}}
spec: {containers: [{name: main, image: none, resources: {limits: {cpu: 1500m, nvidia.com/gpu: %d}}}], %s}`, name, gpus, spec))
}
