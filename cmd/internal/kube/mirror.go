package kube

import (
	"context"
	"path"
	"strconv"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
)

const pageSize = 500

// A mirror holds the objects of one kind, each as a T. An informer would not do: it goes
// on serving old objects while its watch is broken, and lags behind one's own writes.
type mirror[T any] struct {
	api      dynamic.ResourceInterface
	selector string

	stop  context.CancelFunc
	ended chan struct{} // Closed once the watch has ended.

	mu      sync.Mutex
	objects map[string]versioned[T]
}

type versioned[T any] struct {
	object  *T
	version uint64
}

// follow makes sure that the mirror is current: unless its watch still runs, it lists
// the objects anew and starts another, which outlasts ctx.
func (m *mirror[T]) follow(ctx context.Context) error {
	if m.isWatching() {
		return nil
	}

	version, err := m.list(ctx)
	if err != nil {
		return err
	}

	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, stop)
	defer detach()
	watcher, err := m.api.Watch(watching, metav1.ListOptions{FieldSelector: m.selector, ResourceVersion: version})
	if err != nil {
		stop()
		return err
	}

	ended := make(chan struct{})
	m.stop, m.ended = stop, ended
	go func() {
		defer close(ended)
		defer stop()
		m.watch(watcher)
	}()
	return nil
}

func (m *mirror[T]) isWatching() bool {
	select {
	case <-m.ended:
		return false
	default:
		return m.ended != nil
	}
}

func (m *mirror[T]) close() {
	if m.ended != nil {
		m.stop()
		<-m.ended
	}
}

// list replaces all objects, and returns the version from which to watch them.
func (m *mirror[T]) list(ctx context.Context) (version string, _ error) {
	objects := map[string]versioned[T]{}
	for options := (metav1.ListOptions{FieldSelector: m.selector, Limit: pageSize}); ; {
		page, err := m.api.List(ctx, options)
		if err != nil {
			return "", err
		}
		for _, item := range page.Items {
			if objects[keyOf(&item)], err = decode[T](&item); err != nil {
				return "", err
			}
		}

		version, options.Continue = page.GetResourceVersion(), page.GetContinue()
		if options.Continue == "" {
			break
		}
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	m.objects = objects
	return version, nil
}

// watch returns at the first thing that goes wrong. The next list reports it, if it lasts.
func (m *mirror[T]) watch(watcher watch.Interface) {
	defer watcher.Stop()

	for event := range watcher.ResultChan() {
		object, isObject := event.Object.(*unstructured.Unstructured)
		if !isObject || event.Type == watch.Error || m.take(event.Type, object) != nil {
			return
		}
	}
}

// take notes what a watch or a write has returned, unless something later is known.
func (m *mirror[T]) take(change watch.EventType, object *unstructured.Unstructured) error {
	decoded, err := decode[T](object)
	if err != nil {
		return err
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	key := keyOf(object)
	switch known, isKnown := m.objects[key]; {
	case change == watch.Deleted:
		delete(m.objects, key)
	case change == watch.Added, isKnown && decoded.version > known.version:
		m.objects[key] = decoded
	}
	return nil
}

// all returns the objects by NAME or NAMESPACE/NAME. They must not be changed.
func (m *mirror[T]) all() map[string]*T {
	m.mu.Lock()
	defer m.mu.Unlock()

	objects := make(map[string]*T, len(m.objects))
	for key, v := range m.objects {
		objects[key] = v.object
	}
	return objects
}

func keyOf(object metav1.Object) string { return path.Join(object.GetNamespace(), object.GetName()) }

func decode[T any](object *unstructured.Unstructured) (versioned[T], error) {
	version, err := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	if err != nil {
		return versioned[T]{}, err
	}

	decoded := versioned[T]{object: new(T), version: version}
	return decoded, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, decoded.object)
}
