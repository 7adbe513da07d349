import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;

/** Posts each URL and body in turn with Java's default client, and prints the answers. */
public class Post {
    public static void main(String[] args) throws Exception {
        var client = HttpClient.newHttpClient();
        for (int at = 0; at < args.length; at += 2) {
            var body = HttpRequest.BodyPublishers.ofString(args[at + 1]);
            var request = HttpRequest.newBuilder(URI.create(args[at])).POST(body).build();
            System.out.println(client.send(request, HttpResponse.BodyHandlers.ofString()).body());
        }
    }
}
