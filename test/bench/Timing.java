import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;

/** Times a query on two connections by turns. Arguments: URL, URL, query, its rows, pairs. */
public final class Timing {
  private Timing() {}

  public static void main(String[] args) throws Exception {
    Class.forName("org.apache.hive.jdbc.HiveDriver");
    int rows = Integer.parseInt(args[3]);
    int pairs = Integer.parseInt(args[4]);
    try (Connection first = DriverManager.getConnection(args[0]);
        Connection second = DriverManager.getConnection(args[1])) {
      Connection[] connections = {first, second};
      for (int pair = -1 - pairs / 5; pair < pairs; pair++) { // Those below zero warm up.
        double[] millis = new double[2];
        for (int turn = 0; turn < 2; turn++) {
          int which = (pair + turn) & 1;
          millis[which] = time(connections[which], args[2], rows);
        }
        if (pair >= 0) {
          System.out.println("pair " + millis[0] + " " + millis[1]);
        }
      }
    }
  }

  private static double time(Connection connection, String query, int rows) throws SQLException {
    long start = System.nanoTime();
    try (Statement statement = connection.createStatement();
        ResultSet result = statement.executeQuery(query)) {
      int seen = 0;
      int columns = result.getMetaData().getColumnCount();
      while (result.next()) {
        for (int column = 1; column <= columns; column++) {
          result.getObject(column);
        }
        seen++;
      }
      if (seen != rows) {
        throw new SQLException(seen + " rows, not " + rows);
      }
    }
    return (System.nanoTime() - start) / 1e6;
  }
}
