package export

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/google/go-containerregistry/pkg/v1/tarball"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/epinio/kubectl-epinio/pkg/internal/appplan"
	"github.com/epinio/kubectl-epinio/pkg/internal/apps"
	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/build"
	"github.com/epinio/kubectl-epinio/pkg/internal/configuration"
	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/helm"
	"github.com/epinio/kubectl-epinio/pkg/internal/image"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/kubeobj"
	"github.com/epinio/kubectl-epinio/pkg/internal/textfile"
	"github.com/epinio/kubectl-epinio/pkg/internal/yamltext"
)

// Import makes an export, ours or upstream's, an ordinary app. The name may be empty, and the change overrides what
// was exported.
func Import(
	ctx context.Context, manager apps.Manager, folder, name string, change appspec.Change,
) (apps.Result, error) {
	record, err := readRecord(folder)
	if err != nil {
		return apps.Result{}, err
	}
	name = cmp.Or(name, record.Name)
	manager.Report = manager.Report.ForApp(manager.Cluster.Namespace, name)
	strategy, err := readImage(folder, record.Image)
	if err != nil {
		return apps.Result{}, err
	}
	var chart *helm.Chart
	if record.Chart.Digest != "" {
		chart, err = readChart(folder)
		if err != nil {
			return apps.Result{}, err
		}
		record.Chart.Digest = chart.Digest()
	}

	missing, err := missingConfigurations(ctx, manager.Cluster, folder, record.Spec)
	if err != nil {
		return apps.Result{}, err
	}
	return manager.Change(ctx, name, apps.Change{
		Request: appplan.Import(record, change), Image: strategy, Chart: chart, Configurations: missing,
	})
}

func readChart(folder string) (*helm.Chart, error) {
	archive, err := textfile.ReadBytes(filepath.Join(folder, chartFile))
	if err != nil {
		return nil, err
	}
	return helm.FromArchive(archive)
}

func readRecord(folder string) (appspec.Record, error) {
	var record appspec.Record
	if exists(filepath.Join(folder, unfinishedFile)) {
		return record, fault.Invalid.Errorf("the export in %s was cut short, and may be a mixture of two", folder).
			Advise("Export the app again.")
	}
	text, err := textfile.Read(filepath.Join(folder, recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		return fromUpstream(folder)
	} else if err != nil {
		return record, err
	}
	if err := json.Unmarshal([]byte(text), &record); err != nil {
		return record, fault.Invalid.Errorf("%s is damaged: %w", recordFile, err).Advise("Export the app again.")
	}
	return record, record.CheckChangeable("the export", appspec.Features.Names())
}

// fromUpstream reads what upstream's values tell. The app then gets the target's chart.
func fromUpstream(folder string) (appspec.Record, error) {
	text, err := textfile.Read(filepath.Join(folder, valuesFile))
	var values appspec.Running
	err = cmp.Or(err, yamltext.Check(text))
	if err == nil {
		err = yaml.Unmarshal([]byte(text), &values)
	}
	if err != nil || values.Epinio.AppName == "" {
		return appspec.Record{}, fault.Invalid.Errorf("%s is not an export: %w",
			folder, cmp.Or(err, errors.New("its values name no app"))).
			Advise("Give the folder that 'app export' wrote.")
	}
	spec := appspec.Spec{
		Instances: values.Epinio.ReplicaCount, Environment: map[string]string{},
		Settings: map[string]string{}, Routes: new(values.RouteNames()),
	}
	for _, variable := range values.Epinio.Env {
		spec.Environment[variable.Name] = variable.Value
	}
	for key, value := range values.UserConfig {
		spec.Settings[key] = fmt.Sprint(value)
		if number, ok := value.(float64); ok { // which Sprint may write as 1e+06
			spec.Settings[key] = strconv.FormatFloat(number, 'f', -1, 64)
		}
	}
	for _, bound := range values.Epinio.ConfigPaths {
		if bound.Name == bound.Path { // the others are services' Secrets
			spec.Configurations = append(spec.Configurations, bound.Name)
		}
	}
	return appspec.Record{
		Name: values.Epinio.AppName, Spec: spec, Image: appspec.Image{StageID: values.Epinio.StageID},
	}, nil
}

// readImage completes what the record says of the image from the image itself, since upstream's exports say little.
func readImage(folder string, described appspec.Image) (build.Copy, error) {
	path := filepath.Join(folder, imageFile)
	content, err := tarball.ImageFromPath(path, nil)
	if err != nil {
		return build.Copy{}, fault.Invalid.Errorf("cannot read the image %s: %w", path, err).Advise("Export the app again.")
	}
	config, err := content.ConfigFile()
	if err != nil {
		return build.Copy{}, err
	}
	described.User, described.Architecture = config.Config.User, config.Architecture
	described.Launcher = config.Config.Labels[image.LifecycleLabel] != ""
	return build.Copy{Image: described, Content: content}, nil
}

// missingConfigurations returns the exported ones that the target lacks. Those that it has are its own, and stay.
func missingConfigurations(
	ctx context.Context, cluster *kube.Cluster, folder string, spec appspec.Spec,
) (map[string]configuration.Data, error) {
	missing := map[string]configuration.Data{}
	text, err := os.ReadFile(filepath.Join(folder, secretsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return missing, nil
	}
	decoded := string(textfile.ToUTF8(text))
	err = cmp.Or(err, yamltext.Check(decoded))
	var objects []*unstructured.Unstructured
	if err == nil {
		objects, err = kubeobj.Parse(decoded)
	}
	if err != nil {
		return nil, fault.Invalid.Errorf("cannot read %s: %w", secretsFile, err)
	}
	for _, object := range objects {
		var secret corev1.Secret
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &secret); err != nil {
			return nil, fault.Invalid.Errorf("cannot read %s: %w", secretsFile, err)
		}
		_, err := configuration.Get(ctx, cluster, secret.Name)
		if err == nil || !slices.Contains(spec.Configurations, secret.Name) {
			continue
		}
		data := configuration.Data{}
		maps.Copy(data, secret.Data)
		for key, value := range secret.StringData {
			data[key] = []byte(value)
		}
		if err := configuration.CheckNew(ctx, cluster, secret.Name, data); err != nil {
			return nil, err
		}
		missing[secret.Name] = data
	}
	return missing, nil
}
