package epinio_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
)

// Pushing needs a cluster, so this example is only compiled here. The end-to-end tests run the same calls.
func ExampleClient_Push() {
	client, err := epinio.New(genericclioptions.NewConfigFlags(true), func(event epinio.Event) {
		log.Println(event.Kind, event.Text)
	})
	if err != nil {
		log.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	pushed, err := client.Push(ctx, epinio.PushOptions{
		Name: "shop", Path: "./web", Environment: map[string]string{"GREETING": "hello"},
	})
	if err != nil {
		evidence, advice := epinio.Explain(err)
		log.Println(epinio.ExitCode(err), err, evidence, advice)
		return
	}
	fmt.Println(pushed.URLs)
}

func ExampleRender() {
	kubeconfig := genericclioptions.NewConfigFlags(true)
	kubeconfig.Namespace = new("team")
	rendering, err := epinio.Render(context.Background(), kubeconfig, epinio.RenderOptions{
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
