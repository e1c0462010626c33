package epinio_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
)

// This example and the next need a cluster, so they are only compiled.
func ExampleApps_Push() {
	report := func(event epinio.Event) { log.Println(event.App, event.Kind, event.Text) }
	client, err := epinio.New(genericclioptions.NewConfigFlags(true), report)
	if err != nil {
		log.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()

	options := epinio.PushOptions{Name: "shop", Path: "./web", Environment: map[string]string{"GREETING": "hello"}}
	result, err := client.Apps().Push(ctx, options)
	if err != nil {
		evidence, advice := epinio.Explain(err)
		log.Println(epinio.ExitCode(err), err, evidence, advice)
		return
	}
	fmt.Println(result.URLs)
}

func ExampleClient_DryRun() {
	client, err := epinio.New(genericclioptions.NewConfigFlags(true), nil)
	if err != nil {
		log.Fatal(err)
	}
	apps := client.InNamespace("production").DryRun().Apps()
	result, err := apps.Rollback(context.Background(), "shop", epinio.RollbackOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for _, step := range result.Steps {
		fmt.Println(step)
	}
	fmt.Print(result.Preview.Diff)
}

func ExampleRenderApp() {
	kubeconfig := genericclioptions.NewConfigFlags(true)
	kubeconfig.Namespace = new("team")
	rendering, err := epinio.RenderApp(context.Background(), kubeconfig, epinio.RenderOptions{
		Name: "shop", Image: "example.com/shop:1",
	}, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, object := range rendering.Objects {
		fmt.Println(object.GetKind())
	}
	// Output:
	// Service
	// Deployment
	// Ingress
}
