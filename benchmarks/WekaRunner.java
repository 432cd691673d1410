// Fits one Weka learner for weka.py: java -cp weka.jar WekaRunner.java "CLASS OPTIONS" TRAIN TEST [TRAIN TEST ...]
// Prints a line of JSON for each pair of ARFF files. Only the fitting thread's CPU time counts, so Weka is not charged
// for reading files, compiling or collecting garbage.
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.concurrent.Callable;
import weka.attributeSelection.BestFirst;
import weka.attributeSelection.CfsSubsetEval;
import weka.classifiers.Classifier;
import weka.classifiers.rules.JRip;
import weka.core.AdditionalMeasureProducer;
import weka.core.Instances;
import weka.core.Utils;
import weka.core.converters.ConverterUtils;

public class WekaRunner {
    record Timed<T>(T result, double seconds) {}

    /** The fastest of as many runs as fit in the budget, which lets the JVM warm up. */
    static <T> Timed<T> fastest(Callable<T> work, double budget) throws Exception {
        Timed<T> best = null;
        while (budget > 0) {
            long before = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
            T result = work.call();
            double seconds = (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - before) / 1e9;
            if (best == null || seconds < best.seconds()) best = new Timed<>(result, seconds);
            budget -= seconds;
        }
        return best;
    }

    static Instances load(String file) throws Exception {
        Instances table = ConverterUtils.DataSource.read(file);
        table.setClassIndex(table.numAttributes() - 1);
        return table;
    }

    static int[] select(Instances table) throws Exception {
        CfsSubsetEval evaluator = new CfsSubsetEval();
        evaluator.setLocallyPredictive(false);
        evaluator.buildEvaluator(table);
        return new BestFirst().search(evaluator, table);
    }

    static Classifier fit(String command, Instances table) throws Exception {
        String[] parts = command.split(" ", 2);
        Classifier classifier = Classifier.forName("weka.classifiers." + parts[0], Utils.splitOptions(parts[1]));
        classifier.buildClassifier(table);
        return classifier;
    }

    static double size(Classifier classifier) {
        if (classifier instanceof JRip rules) return rules.getMeasure("measureNumRules");
        return classifier instanceof AdditionalMeasureProducer tree ? tree.getMeasure("measureNumLeaves") : 0;
    }

    public static void main(String[] args) throws Exception {
        double budget = 2.0 / (args.length / 2);
        for (int i = 1; i < args.length; i += 2) {
            Instances train = load(args[i]), test = load(args[i + 1]);
            if (args[0].equals("cfs")) {
                Timed<int[]> run = fastest(() -> select(train), budget);
                System.out.println("{\"seconds\": " + run.seconds() + ", \"columns\": " + Arrays.toString(run.result()) + "}");
                continue;
            }
            Timed<Classifier> run = fastest(() -> fit(args[0], train), budget);
            double[][] probabilities = new double[test.numInstances()][];
            Arrays.setAll(probabilities, row -> predict(run.result(), test, row));
            System.out.println("{\"seconds\": " + run.seconds() + ", \"size\": " + size(run.result())
                + ", \"probabilities\": " + Arrays.deepToString(probabilities) + "}");
        }
    }

    static double[] predict(Classifier classifier, Instances table, int row) {
        try {
            return classifier.distributionForInstance(table.instance(row));
        } catch (Exception error) {
            throw new IllegalStateException(error);
        }
    }
}
